"""The hub: a web server and its pages, for running a site from a browser."""
