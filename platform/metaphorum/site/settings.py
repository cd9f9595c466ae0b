"""Django's settings. Everything that can differ between sites comes from the environment."""

from urllib.parse import urlsplit

import django_stubs_ext
import environ

from metaphorum import __version__
from metaphorum.site.home import home_folder, stored_secret_key

django_stubs_ext.monkeypatch()
env = environ.Env()

HOME = home_folder()
BASE_URL: str = env.str("METAPHORUM_BASE_URL", "http://127.0.0.1:8000").rstrip("/")
SECRET_KEY = env.str("METAPHORUM_SECRET_KEY", "") or stored_secret_key(HOME)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(BASE_URL).hostname]
CSRF_TRUSTED_ORIGINS = [BASE_URL]

OWN_APPS = [
    "metaphorum.ui",
    "metaphorum.projects",
    "metaphorum.jobs",
    "metaphorum.corpora",
    "annotation.rounds",
    "annotation.workbench",
    "annotation.recruiting",
    "annotation.reports",
    "annotation.correlations",
    "annotation.planning",
    "annotation.bundles",
    "generation.runs",
    "generation.scoring",
    "generation.pairing",
    "generation.mining",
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
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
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
                "metaphorum.ui.tags",
            ],
        },
    }
]
FORM_RENDERER = "metaphorum.ui.forms.Renderer"

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "metaphorum.sqlite3"}
    }
DATABASES["default"]["CONN_MAX_AGE"] = None
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-32000",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL: str = env.str("REDIS_URL", "")
CELERY_APP = "metaphorum.site.celery.app"
# Seconds of silence after which a worker counts as dead and its job goes to another.
HEARTBEAT_TIMEOUT: float = env.float("METAPHORUM_HEARTBEAT_TIMEOUT", 60.0)

AUTH_USER_MODEL = "projects.User"
LOGIN_URL = "/sign-in/"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
TIME_ZONE = "UTC"
USE_TZ = True

STATIC_URL = "/static/"
# Files are served from the installed packages, so there is no collecting step.
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = HOME / "files"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "metaphorum.projects.api_authentication.TokenAuthentication"
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "metaphorum.projects.api_paging.Paging",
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
