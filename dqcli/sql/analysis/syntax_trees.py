"""Answers questions about the scopes and conditions in a syntax tree."""

from collections.abc import Iterator

from sqlglot import exp

from dqcli.sql.analysis.parser import Node


def output_name(output: Node, select: Node) -> str:
    """Return a column's name outside a subquery, which may be a union or rename its columns."""
    names = select.parent.alias_column_names or select.named_selects
    is_in_place = not select.is_star and len(names) == len(output.parent.selects)
    return str(names[output.index] if is_in_place else output.alias_or_name).lower()


def is_null(node: Node) -> Node:
    return exp.paren(node).is_(exp.null())


def function_name(node: Node) -> str:
    return str(node.name.lower().replace("_", "") if isinstance(node, exp.Anonymous) else node.key)


def operands_of(node: Node) -> list[Node]:
    """List the values that a node compares or chooses from, without a CASE's conditions."""
    if isinstance(node, exp.If) and isinstance(node.parent, exp.Case):
        node = node.parent
    if isinstance(node, exp.Case):
        results = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
        return list(filter(None, results))
    return [e for e in node.iter_expressions() if not (isinstance(node, exp.If) and e is node.this)]


def is_table(select: Node) -> bool:
    """Tell whether another query selects from this one."""
    parent = select.parent
    is_source = isinstance(parent, exp.Subquery) and isinstance(parent.parent, exp.From | exp.Join)
    return is_source or isinstance(parent, exp.CTE)


def sources_of(node: Node) -> list[Node]:
    """List the tables and subqueries that a column or `*` may come from."""
    table, select = node.text("table").lower(), node.parent_select
    while select is not None:
        clauses = (
            each for each in select.iter_expressions() if isinstance(each, exp.From | exp.Join)
        )
        if found := [c.this for c in clauses if table in ("", c.this.alias_or_name.lower())]:
            return found
        select = select.parent_select
    return []


def reads_from(node: Node, select: Node) -> bool:
    """Tell whether a column comes from that subquery, directly or through `SELECT *`."""
    ctes = {cte.alias.lower(): cte for cte in select.root().find_all(exp.CTE)}
    sources, seen = sources_of(node), {id(node.find_ancestor(exp.CTE))}
    while sources:
        source = sources.pop()
        source = ctes.get(source.name.lower()) if isinstance(source, exp.Table) else source
        if isinstance(source, exp.CTE | exp.Subquery) and id(source) not in seen:
            seen.add(id(source))
            if source.this is select:
                return True
            sources += [s for each in source.this.selects if each.is_star for s in sources_of(each)]
    return False


def guards_of(node: Node) -> Iterator[tuple[Node, bool]]:
    """Yield each condition that a row must meet to reach the node, and whether it is inside it."""
    while node.parent is not None:
        node, child = node.parent, node
        if isinstance(node, exp.Select | exp.Filter):
            where = node.args.get("where" if isinstance(node, exp.Select) else "expression")
            if where and not node.args.get("joins"):
                yield where.this, child is where
            if isinstance(node, exp.Select):
                return
        elif isinstance(node, exp.If) and child.arg_key == "true":
            if not (isinstance(node.parent, exp.Case) and node.parent.this):
                yield node.this, False
        elif isinstance(node, exp.If) and child.arg_key == "false":
            yield _is_not_true(node.this), False
        elif isinstance(node, exp.Case) and not node.this:
            earlier = node.args["ifs"][: child.index if child.arg_key == "ifs" else None]
            yield from ((_is_not_true(branch.this), False) for branch in earlier)


def _is_not_true(condition: Node) -> Node:
    return exp.not_(exp.Coalesce(this=condition.copy(), expressions=[exp.false()]))
