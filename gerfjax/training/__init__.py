"""What a plugin learns with: batches of walks, streamed sums and closed forms."""
