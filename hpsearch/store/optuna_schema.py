"""Optuna's tables at the one revision that hpsearch writes.

Declaring them here saves importing Alembic and Optuna's ORM on every command, and lets all tables
be created in one locked transaction. A test compares them with Optuna's own.
"""

from typing import Any

from sqlalchemy import (
    CheckConstraint,
    Column,
    DateTime,
    Enum,
    Float,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

REVISION, SCHEMA_VERSION, LIBRARY_VERSION = "v3.2.0.a", 12, "5.1.0"

metadata = MetaData()


def _table(name: str, key: str, *columns: Any, **options: Any) -> Table:
    return Table(name, metadata, Column(key, Integer, primary_key=True), *columns, **options)


def _of(owner: str, nullable: bool = True, index: bool = False) -> Column[int]:
    table = {"study": "studies", "trial": "trials"}[owner]
    key = ForeignKey(f"{table}.{owner}_id")
    return Column(f"{owner}_id", Integer, key, nullable=nullable, index=index)


def _attributes(owner: str, kind: str) -> Table:
    return _table(
        f"{owner}_{kind}_attributes",
        f"{owner}_{kind}_attribute_id",
        _of(owner),
        Column("key", String(512)),
        Column("value_json", Text),
        UniqueConstraint(f"{owner}_id", "key"),
    )


studies = _table(
    "studies",
    "study_id",
    Column("study_name", String(512), index=True, unique=True, nullable=False),
    sqlite_autoincrement=True,  # unlike Optuna's own; see `schema.retire_ids`
)
directions = _table(
    "study_directions",
    "study_direction_id",
    Column(
        "direction", Enum("NOT_SET", "MINIMIZE", "MAXIMIZE", name="studydirection"), nullable=False
    ),
    _of("study", nullable=False),
    Column("objective", Integer, nullable=False),
    UniqueConstraint("study_id", "objective"),
)
study_user_attributes = _attributes("study", "user")
study_system_attributes = _attributes("study", "system")

_STATES = Enum("RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING", name="trialstate")
trials = _table(
    "trials",
    "trial_id",
    Column("number", Integer),
    _of("study", index=True),
    Column("state", _STATES, nullable=False),
    Column("datetime_start", DateTime),
    Column("datetime_complete", DateTime),
)
trial_user_attributes = _attributes("trial", "user")
trial_system_attributes = _attributes("trial", "system")
params = _table(
    "trial_params",
    "param_id",
    _of("trial"),
    Column("param_name", String(512)),
    Column("param_value", Float(53)),
    Column("distribution_json", Text),
    UniqueConstraint("trial_id", "param_name"),
)
values = _table(
    "trial_values",
    "trial_value_id",
    _of("trial", nullable=False),
    Column("objective", Integer, nullable=False),
    Column("value", Float(53)),
    Column(
        "value_type", Enum("FINITE", "INF_POS", "INF_NEG", name="trialvaluetype"), nullable=False
    ),
    UniqueConstraint("trial_id", "objective"),
)
_POINT_TYPES = Enum("FINITE", "INF_POS", "INF_NEG", "NAN", name="trialintermediatevaluetype")
curve_points = _table(
    "trial_intermediate_values",
    "trial_intermediate_value_id",
    _of("trial", nullable=False),
    Column("step", Integer, nullable=False),
    Column("intermediate_value", Float(53)),
    Column("intermediate_value_type", _POINT_TYPES, nullable=False),
    UniqueConstraint("trial_id", "step"),
)
heartbeats = _table(
    "trial_heartbeats",
    "trial_heartbeat_id",
    _of("trial", nullable=False),
    Column("heartbeat", DateTime, nullable=False),
    UniqueConstraint("trial_id"),
)
version_info = Table(
    "version_info",
    metadata,
    Column("version_info_id", Integer, primary_key=True, autoincrement=False),
    Column("schema_version", Integer),
    Column("library_version", String(256)),
    CheckConstraint("version_info_id=1"),
)
alembic_version = Table(
    "alembic_version", metadata, Column("version_num", String(32), primary_key=True)
)
