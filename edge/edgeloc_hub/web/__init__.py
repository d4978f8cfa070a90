"""The hub over HTTP. Routes only parse, call and answer."""
