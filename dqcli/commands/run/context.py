"""What the task files of one command have in common while they are measured."""

from dqcli.commands.run.failure_files import FailureFiles
from dqcli.commands.run.options import RunOptions
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.results import Report
from dqcli.store.recording import Recording


class RunContext:
    """The report, masking policy and recordings, one for each store, that task files share."""

    def __init__(self, report: Report, policy: MaskingPolicy, options: RunOptions) -> None:
        self.report = report
        self.policy = policy
        self.recordings: dict[str | None, Recording] = {}
        self.failures = None if options.failures is None else FailureFiles(options.failures, report)
        self._options = options

    def recording(self, store: str | None) -> Recording:
        blank = Recording(batch=self._options.batch, policy=self.policy)
        return self.recordings.setdefault(store, blank)
