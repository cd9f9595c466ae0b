from metaphorum.errors import InputError as InputError
from metaphorum.notebook.analysis import analyze as analyze
from metaphorum.notebook.client import Client as Client
from metaphorum.notebook.report import Report as Report

__version__: str
