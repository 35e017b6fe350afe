"""ZetaSQL, which is BigQuery's SQL front end, with its reference evaluator.

Values go in and come out as the text that BigQuery's REST API has for them.
"""

import base64
import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal
from unittest.mock import patch

import wasmtime
from zetasql import types
from zetasql.core.local_service import ZetaSqlLocalService
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.public import options_pb2, type_pb2, value_pb2

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
KINDS = {
    "INTEGER": type_pb2.TYPE_INT64,
    "FLOAT": type_pb2.TYPE_DOUBLE,
    "BOOLEAN": type_pb2.TYPE_BOOL,
    **{
        name: type_pb2.TypeKind.Value(f"TYPE_{name}")
        for name in (
            "STRING",
            "BYTES",
            "NUMERIC",
            "BIGNUMERIC",
            "DATE",
            "TIME",
            "DATETIME",
            "TIMESTAMP",
        )
    },
}
_TYPE_NAMES = {kind: name for name, kind in KINDS.items()}
_SYNONYMS = {"INT64": "INTEGER", "FLOAT64": "FLOAT", "BOOL": "BOOLEAN"}
_SCALES = {"NUMERIC": 9, "BIGNUMERIC": 38}
# Where a DATETIME keeps its year, month, day, hour, minute and second: a shift and a width.
_BITS = ((26, 14), (22, 4), (17, 5), (12, 5), (6, 6), (0, 6))
_EXACT = Context(prec=100)
_QUALIFIED = re.compile(r"(?<=FROM )`[\w.-]+`(\.`(\\.|[^`\\])+`)+")


def _caching():
    """Keep the compiled module in the user's cache folder, as compiling it takes half a minute."""
    config = wasmtime.Config()
    config.cache = True
    return config


class ZetaSql:
    def __init__(self):
        with patch("zetasql.core.wasm_client.Config", _caching):
            self._call = ZetaSqlLocalService.get_instance().wasm_client.call_grpc_func
        self._language = types.LanguageOptions.maximum_features().to_proto()
        self._language.product_mode = options_pb2.PRODUCT_EXTERNAL
        self._catalog = self._catalog_id = None

    def run(self, sql, parameters, tables):
        """Return the fields and rows of a query. `tables` has fields and rows by each name."""
        # The catalog is flat, and this build has no collations.
        sql = _QUALIFIED.sub(lambda found: found[0].replace("`.`", "."), sql)
        request = service.EvaluateQueryRequest(
            sql=sql.replace("COLLATE(", "concat("), registered_catalog_id=self._registered(tables)
        )
        request.options.language_options.CopyFrom(self._language)
        request.options.default_timezone = "UTC"
        for parameter in parameters:
            name, type = parameter["name"], parameter["parameterType"]["type"]
            type = _SYNONYMS.get(type, type)
            request.options.query_parameters.add(name=name).type.type_kind = KINDS[type]
            request.params.add(name=name, value=encoded(parameter["parameterValue"]["value"], type))
        found = self._ask("EvaluateQuery", request, service.EvaluateQueryResponse)
        fields = [
            {
                "name": f"f{n}_" if c.name[:1] in "$" else c.name,
                "type": _TYPE_NAMES[c.type.type_kind],
            }
            for n, c in enumerate(found.prepared.columns)
        ]
        return fields, [list(map(decoded, row.cell)) for row in found.content.table_data.row]

    def _registered(self, tables):
        if tables != self._catalog:
            if self._catalog is not None:
                self._ask(
                    "UnregisterCatalog", service.UnregisterRequest(registered_id=self._catalog_id)
                )
            request = service.RegisterCatalogRequest()
            request.simple_catalog.builtin_function_options.language_options.CopyFrom(
                self._language
            )
            for name, (fields, rows) in tables.items():
                table, content = (
                    request.simple_catalog.table.add(name=name),
                    request.table_content[name],
                )
                for field in fields:
                    table.column.add(name=field["name"]).type.type_kind = KINDS[field["type"]]
                content.table_data.SetInParent()
                for row in rows:
                    content.table_data.row.add(cell=map(encoded, row, (f["type"] for f in fields)))
            self._catalog_id = self._ask(
                "RegisterCatalog", request, service.RegisterResponse
            ).registered_id
            self._catalog = tables
        return self._catalog_id

    def _ask(self, method, *arguments):
        return self._call(f"ZetaSqlLocalService_{method}", *arguments)


def encoded(text, type):
    value = value_pb2.ValueProto()
    match None if text is None else type:
        case "INTEGER":
            value.int64_value = int(text)
        case "FLOAT":
            value.double_value = float(text)
        case "BOOLEAN":
            value.bool_value = str(text).lower() == "true"
        case "STRING":
            value.string_value = text
        case "BYTES":
            value.bytes_value = base64.b64decode(text)
        case "NUMERIC" | "BIGNUMERIC":
            units = int(Decimal(text).scaleb(_SCALES[type], _EXACT))
            packed = units.to_bytes(units.bit_length() // 8 + 1, "little", signed=True)
            setattr(value, f"{type.lower()}_value", packed)
        case "DATE":
            value.date_value = (date.fromisoformat(text) - EPOCH.date()).days
        case "DATETIME":
            moment = datetime.fromisoformat(text)
            parts = zip(moment.timetuple(), _BITS, strict=False)
            value.datetime_value.bit_field_datetime_seconds = sum(n << at for n, (at, _) in parts)
            value.datetime_value.nanos = moment.microsecond * 1000
        case "TIME":
            clock = time.fromisoformat(text)
            seconds = clock.hour << 12 | clock.minute << 6 | clock.second
            value.time_value = seconds << 30 | clock.microsecond * 1000
        case "TIMESTAMP":
            value.timestamp_value.FromDatetime(datetime.fromisoformat(text))
    return value


def decoded(value):
    field = value.WhichOneof("value")
    held = field and getattr(value, field)
    match field and field.removesuffix("_value").upper():
        case None:
            return None
        case "BOOL":
            return str(held).lower()
        case "BYTES":
            return base64.b64encode(held).decode()
        case "NUMERIC" | "BIGNUMERIC" as type:
            units = Decimal(int.from_bytes(held, "little", signed=True))
            return f"{units.scaleb(-_SCALES[type], _EXACT).normalize(_EXACT):f}"
        case "DATE":
            return str(EPOCH.date() + timedelta(days=held))
        case "DATETIME":
            parts = (held.bit_field_datetime_seconds >> at & (2**width - 1) for at, width in _BITS)
            return datetime(*parts, held.nanos // 1000).isoformat()
        case "TIME":
            parts = (held >> 30 + at & (2**width - 1) for at, width in _BITS[3:])
            return time(*parts, held % 2**30 // 1000).isoformat()
        case "TIMESTAMP":
            return str(held.ToMicroseconds())
    return str(held)
