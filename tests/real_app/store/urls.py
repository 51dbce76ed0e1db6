import gzip
from collections.abc import Iterable

import strawberry
from django.contrib import admin
from django.contrib.sessions.models import Session
from django.contrib.sitemaps import Sitemap, views
from django.http import HttpResponse
from django.urls import path
from django.utils.html import format_html
from django.views.decorators.csrf import csrf_exempt
from rest_framework import generics, pagination, permissions, serializers
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.response import Response
from strawberry import relay
from strawberry.django.views import GraphQLView

from store.models import Product

admin.site.register(Product, list_display=("sku", "name", "price", "added"), list_per_page=25)
ENDED = []


def end_sessions(respond):
    """Ends every session once, when the admin's fourth page is first asked for."""

    def middleware(request):
        if request.GET.get("p") == "4" and not ENDED:
            ENDED.append(Session.objects.all().delete())
        return respond(request)

    return middleware


class Fields(serializers.ModelSerializer):
    class Meta:
        model = Product
        fields = "__all__"


class InBody(pagination.CursorPagination):
    page_size = 25
    ordering = "id"


class InHeader(InBody):
    def get_paginated_response(self, data):
        links = {"next": self.get_next_link(), "prev": self.get_previous_link()}
        return Response(data, headers={"Link": ", ".join(f'<{url}>; rel="{rel}"' for rel, url in links.items() if url)})


def api(paging, **more):
    return generics.ListAPIView.as_view(
        queryset=Product.objects.all(), serializer_class=Fields, pagination_class=paging, **more
    )


@strawberry.type
class Item(relay.Node):
    id: relay.NodeID[int]
    sku: str
    price: float


@strawberry.type
class Query:
    @relay.connection(relay.ListConnection[Item])
    def products(self) -> Iterable[Item]:
        return [Item(id=each.id, sku=each.sku, price=float(each.price)) for each in Product.objects.all()]


class Products(Sitemap):
    limit = 50
    protocol = "http"

    def items(self):
        return Product.objects.all()


MAPS = {"products": Products}


def packed_sitemap(request, section):
    return HttpResponse(
        gzip.compress(views.sitemap(request, MAPS, section).render().content), content_type="application/gzip"
    )


def product(request, pk):
    each = Product.objects.get(pk=pk)
    near = (min(2 * pk, 150), min(2 * pk + 1, 150), max(pk // 2, 1))
    links = "".join(f'<a href="/products/{other}/">related</a>' for other in near)
    page = (
        '<html lang="en"><h1>{}</h1><dl><dt>SKU<dd>{}<dt>Price<dd>${}</dl><a class="sheet" href="sheet.txt">sheet</a>'
    )
    return HttpResponse(format_html(page, each.name, each.sku, f"{each.price:,}") + links)


def sheet(request, pk):
    return HttpResponse(Product.objects.get(pk=pk).note, content_type="text/plain; charset=utf-8")


urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/token/", obtain_auth_token),
    path("api/open/", api(InBody)),
    path("api/private/", api(InHeader, permission_classes=[permissions.IsAuthenticated])),
    path("graphql", csrf_exempt(GraphQLView.as_view(schema=strawberry.Schema(Query), graphql_ide=None))),
    path("sitemap.xml", views.index, {"sitemaps": MAPS, "sitemap_url_name": "packed"}),
    path("sitemap-<section>.xml.gz", packed_sitemap, name="packed"),
    path("products/<int:pk>/", product),
    path("products/<int:pk>/sheet.txt", sheet),
]
