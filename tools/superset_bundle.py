"""Write the "Pipeline health" dashboard as a ZIP file that Superset imports. It holds no password."""

import argparse
import re
import sys
import zipfile
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from dashboards.cards import check_schema
from dashboards.superset import bundle

EXAMPLE = "postgresql://reader@db.example.com:5432/warehouse"
CONNECTION = re.compile(
    r"postgres(?:ql(?:\+psycopg2)?)?://(?P<role>[^:/@\s]+)@"
    r"(?P<database>(?:[\w.-]+|\[[\w:]+\])(?::\d+)?/[^/?#@]+)(?P<options>(?:\?\S+)?)"
)
PASSWORD = re.compile(r"://[^:/@]*:[^/]*@|[?&]\w*password=", re.IGNORECASE)
# Superset asks for the password of a connection that has this in its place.
PASSWORD_MASK = "X" * 10


def parse_connection(connection: str) -> tuple[str, str]:
    """The connection's name in Superset, and its URI. An error never repeats the argument."""
    if PASSWORD.search(connection):
        raise ValueError("--connection holds a password. Leave it out: Superset asks for it on import.")
    if not (match := CONNECTION.fullmatch(connection)):
        raise ValueError(f"--connection takes the reader's role, host and database, as in {EXAMPLE}.")
    role, database, options = match.groups()
    uri = f"postgresql+psycopg2://{role}:{PASSWORD_MASK}@{database}{options}"
    return f"Pipeline health ({role}@{database})", uri


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connection", required=True, help=f"how Superset reaches the views, as {EXAMPLE}")
    parser.add_argument("--schema", required=True, help="the schema of the views, as analytics_ops")
    parser.add_argument("--output", type=Path, default="pipeline_health.zip", help="default: %(default)s")
    args = parser.parse_args()

    try:
        check_schema(args.schema)
        files = bundle(*parse_connection(args.connection), args.schema)
        with zipfile.ZipFile(args.output, "w") as archive:
            for path, content in files.items():
                archive.writestr(f"pipeline_health/{path}", yaml.safe_dump(content, sort_keys=False))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {args.output}. In Superset, open Dashboards and choose Import dashboards.")


if __name__ == "__main__":
    main()
