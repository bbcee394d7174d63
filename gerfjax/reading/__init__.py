"""Finding recordings in folders, archives and manifests, and decoding them into clips."""
