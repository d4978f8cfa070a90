"""Bluetooth on Linux, through BlueZ. Only ``bluez.py`` and ``keys.py`` need the ``ble`` extra to import."""
