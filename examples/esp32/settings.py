"""Fill this in, and copy it to the board with main.py."""

NAME = "keys"  # The tag's name. It may not hold /, +, # or %.
WIFI_NAME = "your network"
WIFI_PASSWORD = "its password"
BROKER = "192.168.1.10"
PORT = 1883
USERNAME = "keys"  # Leave both of these empty if the broker needs no login.
PASSWORD = "the tag's password at the broker"
INTERVAL = 10  # Seconds between scans. Keep it well under the gateway's --timeout.
