"""Every route that the web app adds to the API."""

from . import cards, console, files, influences, pages, uploads

ROUTES = [*pages.ROUTES, *cards.ROUTES, *files.ROUTES, *uploads.ROUTES, *console.ROUTES, *influences.ROUTES]
