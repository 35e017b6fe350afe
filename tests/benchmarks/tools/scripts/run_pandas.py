"""Read a table into pandas, reshape it and write it back by COPY: run_pandas.py URL JOB WEIGHTS."""

import json
import sys

import numpy as np
import pandas as pd
import sqlalchemy

url, job, weights = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
with sqlalchemy.create_engine(url).begin() as connection:
    if job == "pivot":
        sales = pd.read_sql(
            "select customer, month, amount from sales where amount > 0", connection
        )
        months = sales.pivot_table("amount", "customer", "month", "sum").add_prefix("month_")
        totals = sales.groupby("customer").amount.agg(orders="size", largest="max")
        result = totals.join(months).reset_index()
    else:
        result = pd.read_sql(f"select id, {', '.join(weights)} from sales", connection)
        result["score"] = 1 / (1 + np.exp(-(result[list(weights)] @ pd.Series(weights))))
        result = result[["id", "score"]]
    result.head(0).to_sql("by_pandas", connection, if_exists="replace", index=False)
    with connection.connection.cursor().copy("copy by_pandas from stdin (format csv)") as copy:
        copy.write(result.to_csv(index=False, header=False))
