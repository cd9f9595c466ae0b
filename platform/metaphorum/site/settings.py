"""Django's settings. Everything that can differ between sites comes from the environment."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from metaphorum import __version__
from metaphorum.errors import InputError
from metaphorum.site.home import home_folder, last_served_address, stored_secret_key
from metaphorum.site.notice_settings import mail_server, webhook_key

django_stubs_ext.monkeypatch()
env = environ.Env()


def _number(name: str, default: float, *, least: float = 0) -> float:
    given = env.str(name, "") or str(default)
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", given) or float(given) < least:
        raise InputError(f"{name} is {given!r}. Give a number from {least} up.")
    return float(given)


def _one_of(name: str, *choices: str) -> str:
    """The first is the default."""
    given: str = env.str(name, "").lower() or choices[0]
    if given not in choices:
        raise InputError(f"{name} is {given!r}. Give one of {', '.join(choices)}.")
    return given


HOME = home_folder()
BASE_URL: str = (env.str("METAPHORUM_BASE_URL", "") or last_served_address(HOME)).rstrip("/")
_base = urlsplit(BASE_URL)
if _base.scheme not in ("http", "https") or not _base.hostname or _base.path:
    raise InputError(
        f"METAPHORUM_BASE_URL is {BASE_URL!r}. Give a scheme and a host with no path, "
        "such as https://study.example.org."
    )
_given_key = env.str("METAPHORUM_SECRET_KEY", "")
SECRET_KEY = _given_key or stored_secret_key(HOME)
# A key in the home folder travels with a backup. One that is given stays with its operator.
SECRET_KEY_IS_STORED = not _given_key
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", _base.hostname]
ALLOWED_HOSTS += env.list("METAPHORUM_ALLOWED_HOSTS", default=[])
CSRF_TRUSTED_ORIGINS = [BASE_URL]

# The server speaks plain HTTP, so an https address means that a TLS proxy stands before it.
BEHIND_TLS = _base.scheme == "https"
PROXIES = int(_number("METAPHORUM_PROXIES", int(BEHIND_TLS)))
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _base.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

OWN_APPS = [
    "metaphorum.ui",
    "metaphorum.projects",
    "metaphorum.jobs",
    "metaphorum.corpora",
    "metaphorum.chat",
    "annotation.protocol",
    "annotation.rounds",
    "annotation.judges",
    "annotation.imports",
    "annotation.workbench",
    "annotation.recruiting",
    "annotation.reports",
    "annotation.planning",
    "annotation.bundles",
    "generation.runs",
    "generation.scoring",
    "generation.pairing",
    "generation.mining",
    "metaphorum.notices",
    "metaphorum.studies",
    "metaphorum.operations",
]
INSTALLED_APPS = [
    *OWN_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "metaphorum.operations.middleware.health_check",
    "metaphorum.operations.middleware.request_log",
    "metaphorum.operations.middleware.content_security_policy",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "metaphorum.operations.middleware.ReceiptsOnDiskMiddleware",
    "metaphorum.operations.middleware.Sessions",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "metaphorum.operations.middleware.Authentication",
    "metaphorum.operations.middleware.Messages",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "metaphorum.operations.middleware.limit_requests",
    "metaphorum.operations.middleware.limit_guessing",
    "metaphorum.operations.middleware.FullDiskMiddleware",
    "metaphorum.ui.middleware.InputErrorMiddleware",
]
ROOT_URLCONF = "metaphorum.site.urls"
WSGI_APPLICATION = "metaphorum.site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "metaphorum.projects.navigation",
                "metaphorum.ui.languages",
                "metaphorum.ui.tags",
            ],
        },
    }
]
FORM_RENDERER = "metaphorum.ui.forms.Renderer"

if _database_url := env.str("DATABASE_URL", ""):
    if not _database_url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise InputError("DATABASE_URL has the form postgres://USER:PASSWORD@HOST:5432/DATABASE.")
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "metaphorum.sqlite3"}
    }
DATABASES["default"]["CONN_MAX_AGE"] = None
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
POSTGRES_OPTIONS = {"connect_timeout": 5, "prepare_threshold": 2}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA cache_size=-32000",
    }
else:
    DATABASES["default"]["OPTIONS"] = POSTGRES_OPTIONS | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL: str = env.str("REDIS_URL", "")
CELERY_APP = "metaphorum.site.celery.app"
# Seconds of silence after which a worker counts as dead and its job goes to another.
HEARTBEAT_TIMEOUT = _number("METAPHORUM_HEARTBEAT_TIMEOUT", 60, least=1)

AUTH_USER_MODEL = "projects.User"
LOGIN_URL = "/sign-in/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
# Annotators' pages only. Each further one has its catalogue in annotation/workbench/locale/.
ANNOTATOR_LANGUAGES = dict(LANGUAGES) | {
    "ar": "العربية",
    "de": "Deutsch",
    "es": "Español",
    "fr": "Français",
    "he": "עברית",
    "hi": "हिन्दी",
    "ja": "日本語",
    "ko": "한국어",
    "pt": "Português",
    "ru": "Русский",
}
# The table reader is no Django app, so its catalogue is not found by itself.
LOCALE_PATHS = [Path(__file__).parents[1] / "tables" / "locale"]
TIME_ZONE = "UTC"
USE_TZ = True

STATIC_URL = "/static/"
# Files are served from the installed packages, so there is no collecting step.
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = HOME / "files"
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "metaphorum.site.storage.LocalStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("METAPHORUM_S3_BUCKET", ""):
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "endpoint_url": env.str("METAPHORUM_S3_ENDPOINT", "") or None,
            "location": env.str("METAPHORUM_S3_PREFIX", "").strip("/"),
            "file_overwrite": False,
            "max_memory_size": 16 << 20,  # A checkpoint that is being read goes to disk.
        },
    }
# Folders that project members may name as models.
_models = env.str("METAPHORUM_MODELS_DIR", "")
MODELS_DIR: Path | None = Path(_models).expanduser().resolve() if _models else None
# Judges may not import the half that runs models, so they reach it by this name.
LOCAL_MODEL_FINDER = "generation.runs.chat:local_model"
TRAINING_SAVE_SECONDS = _number("METAPHORUM_TRAINING_SAVE_SECONDS", 120)

BACKUP_DIR = Path(env.str("METAPHORUM_BACKUP_DIR", "") or HOME / "backups").expanduser().resolve()
BACKUP_HOURS = _number("METAPHORUM_BACKUP_HOURS", 24)
BACKUPS_KEPT = int(_number("METAPHORUM_BACKUPS_KEPT", 7, least=1))

DEFAULT_FROM_EMAIL: str = env.str("METAPHORUM_EMAIL_FROM", "")
NOTICE_MAIL = mail_server(env.str("METAPHORUM_SMTP_URL", ""), DEFAULT_FROM_EMAIL)
WEBHOOK_URL: str = env.str("METAPHORUM_WEBHOOK_URL", "")
WEBHOOK_KEY = webhook_key(WEBHOOK_URL, env.str("METAPHORUM_WEBHOOK_SECRET", ""))
STALL_HOURS = _number("METAPHORUM_STALL_HOURS", 24, least=1)

_log_level = _one_of("METAPHORUM_LOG_LEVEL", "warning", "debug", "info", "error").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "metaphorum.site.logs.TextFormatter"},
        "json": {"()": "metaphorum.site.logs.JsonFormatter"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": _one_of("METAPHORUM_LOG_FORMAT", "text", "json"),
        }
    },
    # Libraries stay at warnings whatever the level: at lower ones they print requests and keys.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{name: {"level": _log_level} for name in ("metaphorum", "annotation", "generation")},
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"level": "ERROR"},
    },
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["metaphorum.projects.api_defaults.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "metaphorum.projects.api_defaults.StorableJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "metaphorum.projects.api_defaults.Paging",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "metaphorum.projects.api_base.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Metaphorum",
    "VERSION": __version__,
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
}
