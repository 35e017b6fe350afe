"""The repair search. Start at `main_loop.search`, which takes a `problem.RepairProblem`."""
