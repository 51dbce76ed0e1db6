"""Fills the store's database and serves it on loopback. Prints one line of JSON: its URL, and the right values by SKU.

STORE_DATABASE names the database's file, and STORE_PASSWORD is the password of the user `clerk`.
"""

import json
import os
from datetime import UTC, datetime, timedelta

import django


def fill_database():
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from store.models import Product

    call_command("migrate", run_syncdb=True, verbosity=0)
    User.objects.create_superuser("clerk", password=os.environ["STORE_PASSWORD"])
    products, right = [], {}
    for number in range(1, 151):
        added = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=31 * number, minutes=number % 3 * 15)
        values = {"sku": f"S-{number:03}", "price": number * 1237 / 100, "note": f'Crème, "size" {number}'}
        products.append(Product(id=number, name=f"Lamp {number}", added=added, **values))
        right[values["sku"]] = values | {"added": added.isoformat()[:19], "sheet": values["note"]}
    Product.objects.bulk_create(products)
    return right


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "store.settings"
    django.setup()
    from django.core.handlers.wsgi import WSGIHandler
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler

    right = fill_database()
    WSGIRequestHandler.log_message = lambda *_: None
    WSGIRequestHandler.disable_nagle_algorithm = True
    ThreadedWSGIServer.request_queue_size = 64
    server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
    server.set_app(WSGIHandler())
    print(json.dumps({"url": f"http://127.0.0.1:{server.server_port}", "products": right}), flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
