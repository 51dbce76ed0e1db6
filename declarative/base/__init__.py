"""What every part needs: errors, limits, secrets, URLs, JSON text and responses."""
