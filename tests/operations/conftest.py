import os
from pathlib import Path

import pytest
from django.db import connection

ROOT = Path(__file__).parents[2]


def _database_url():
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{database['NAME']}"
    return "postgres://{USER}@{HOST}:{PORT}/{NAME}".format(**database)


@pytest.fixture
def shared_site(cli, transactional_db, settings):
    """Commands use the test's own database, home folder and job kinds."""
    cli.environment.update(
        DATABASE_URL=_database_url(),
        DJANGO_SETTINGS_MODULE="tests.jobs.settings",
        METAPHORUM_HOME=str(settings.HOME),
        PYTHONPATH=os.pathsep.join([str(ROOT), str(ROOT / "platform")]),
    )
    yield
    (settings.HOME / "address").unlink(missing_ok=True)


@pytest.fixture
def s3_environment():
    """An empty bucket on moto's server, on loopback and with dummy keys."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="study")
    environment = {
        **{name.upper(): value for name, value in keys.items()},
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "METAPHORUM_S3_BUCKET": "study",
        "METAPHORUM_S3_ENDPOINT": endpoint,
        "METAPHORUM_S3_PREFIX": "site",
    }
    yield environment, client
    server.stop()
