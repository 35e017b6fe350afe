"""Three-part names on Spark SQL, whose dialect Databricks shares."""

import pytest


@pytest.mark.spark
def test_a_view_in_a_named_catalog(on_spark, folder):
    on_spark.run("CREATE OR REPLACE VIEW default.far AS SELECT 9 AS x")
    amount = "method: amount, column: x, metrics: [sum]"
    folder.tasks(
        f"sources: {{db: '{on_spark.url}'}}",
        A=f"table: spark_catalog.default.far, {amount}",
        B=f"table: Far, database: spark_catalog.default, {amount}",
    )
    assert [found["sum"] for found in folder.run().values()] == [9, 9]
