"""`run_dq.py LIBRARY DATA TASKS` checks a Parquet file that is held as that library's frame."""

import importlib
import sys

from clock import timed

import dqcli

library, data, tasks = sys.argv[1:]
frame = importlib.import_module(library).read_parquet(data)
print(timed(lambda frame: dqcli.run(tasks, tables={data: frame}), frame, True).to_json())
