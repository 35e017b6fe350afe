"""`dq suggest`: profiles data, and drafts a task file or a cleaning spec from it."""
