"""`dq suggest`: drafts a task file or a cleaning spec from the data."""
