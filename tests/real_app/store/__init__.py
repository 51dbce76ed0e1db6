"""A small shop on Django: its admin and sitemaps, its REST framework, and GraphQL by Strawberry."""
