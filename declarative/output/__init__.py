"""From values to the result, records, feeds and changes. It knows the tree and the values, not the spider."""
