"""hpsearch's own tables, and creating or checking all of them.

No foreign key points into Optuna's tables, so that Optuna can always delete a study. A study is
tied to Optuna's by a random id kept in a user attribute: that survives the dashboard's rename,
which copies the study.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    func,
    inspect,
    select,
)

from hpsearch.core.errors import StorageError
from hpsearch.store import optuna_schema as optuna

FORMAT = 2

metadata = MetaData()

formats = Table("hpsearch_format", metadata, Column("version", Integer, nullable=False))
studies = Table(
    "hpsearch_studies",
    metadata,
    Column("id", String(16), primary_key=True),
    Column("study_id", Integer, nullable=False),  # Optuna's, when last seen
    Column("position", Integer, nullable=False),  # in order of creation
    Column("last_run", Integer, nullable=False),  # the highest is the default study
    Column("stem", Text, nullable=False),  # the name asked for, before any suffix or rename
    Column("spec", Text, nullable=False),
    Column("options", Text, nullable=False),  # JSON: the latest command's source and settings
    Column("about", Text, nullable=False),  # JSON: a description of the data
    Column("budget", Integer, nullable=False),
    Column("status", String(16), nullable=False),
    Column("error", Text),
    Column("note", Text),  # the dashboard note as hpsearch last wrote it
)
trials = Table(
    "hpsearch_trials",
    metadata,
    Column("study", String(16), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("trial_id", Integer, nullable=False),  # Optuna's
    Column("state", String(16), nullable=False),
    Column("point", Text, nullable=False),
    Column("params", Text, nullable=False),
    Column("val_loss", Double),  # the first goal's value
    Column("epoch", Integer),
    Column("parameters", BigInteger),
    Column("seconds", Double),
    Column("error", Text),
    Column("curve", LargeBinary),  # little-endian float64, one for each step
    Column("details", Text),  # JSON, for the user's own objective. Format 1 lacks the column
)
claims = Table(
    "hpsearch_claims",
    metadata,
    Column("study", String(16), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),  # -1 is the model
    Column("owner", String(16), nullable=False),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("expires", Double, nullable=False),  # seconds since 1970
)
models = Table(
    "hpsearch_models",
    metadata,
    Column("study", String(16), primary_key=True),
    Column("key", Text, nullable=False),  # what it was made from
    Column("verdict", Text, nullable=False),  # JSON
    Column("model", LargeBinary, nullable=False),  # safetensors, as exported
    Column("evidence", LargeBinary, nullable=False),  # safetensors: labels and predictions
)


def is_ready(connection: Connection) -> bool:
    """Whether all tables exist. Raises if those that do exist are not ones we can work with."""
    present = set(inspect(connection).get_table_names())
    if present & optuna.metadata.tables.keys():
        stamped = optuna.alembic_version.name in present
        revision = connection.scalar(select(optuna.alembic_version)) if stamped else None
        if optuna.version_info.name not in present:
            raise StorageError("holds another program's tables; choose another --storage")
        if revision != optuna.REVISION:
            raise StorageError(
                f"has Optuna schema {revision}, and this hpsearch writes {optuna.REVISION}; "
                "upgrade hpsearch, or an older database with `optuna storage upgrade`"
            )
    if formats.name not in present:
        return False
    if (version := connection.scalar(select(formats)) or 0) > FORMAT:
        raise StorageError(
            f"is in format {version} from a newer hpsearch, and this one reads format {FORMAT}; "
            "upgrade hpsearch"
        )
    return True


def create(connection: Connection) -> None:
    """Create what is missing. The caller holds the write lock."""
    if is_ready(connection):
        return
    if not inspect(connection).has_table(optuna.version_info.name):
        optuna.metadata.create_all(connection)
        connection.execute(optuna.alembic_version.insert().values((optuna.REVISION,)))
        version = (1, optuna.SCHEMA_VERSION, optuna.LIBRARY_VERSION)
        connection.execute(optuna.version_info.insert().values(version))
    metadata.create_all(connection)
    connection.execute(formats.insert().values(version=FORMAT))


def stamp(connection: Connection) -> None:
    """Before writing what an earlier release would misread. Its own rows stay as they are."""
    if connection.scalar(select(formats)) == 1:
        connection.exec_driver_sql(f"ALTER TABLE {trials.name} ADD COLUMN details TEXT")
        connection.execute(formats.update().values(version=FORMAT))


def retire_ids(connection: Connection) -> None:
    """Have SQLite never reuse a study's id, since Optuna and its dashboard cache trials by it.

    A table that Optuna or an earlier release made can gain AUTOINCREMENT only by being made anew.
    """
    table, run = optuna.studies, connection.exec_driver_sql
    definition = "SELECT sql FROM sqlite_master WHERE name = 'studies'"
    if connection.dialect.name != "sqlite" or "AUTOINCREMENT" in run(definition).scalar_one():
        return
    rows = connection.execute(select(table)).all()
    ours = connection.scalar(select(func.max(studies.c.study_id)))  # outlives Optuna's delete
    table.drop(connection)
    table.create(connection)
    run("INSERT INTO sqlite_sequence VALUES ('studies', ?)", (ours or 0,))
    if rows:
        connection.execute(table.insert(), [row._asdict() for row in rows])
