"""Every route that the web app adds to the API."""

from . import cards, console, files, pages, uploads

ROUTES = [*pages.ROUTES, *cards.ROUTES, *files.ROUTES, *uploads.ROUTES, *console.ROUTES]
