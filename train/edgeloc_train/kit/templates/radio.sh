#!/bin/sh
# Runs as root before the service starts, and switches on the radios that it needs.
unblock() {
    for switch in /sys/class/rfkill/rfkill*; do
        if [ -f "$switch/type" ] && [ "$(cat "$switch/type")" = "$1" ]; then
            echo 0 >"$switch/soft"
        fi
    done
}

if grep -Eq '^[[:space:]]*(ble|listen)[[:space:]]*=[[:space:]]*true' /etc/edgeloc/edgeloc.toml; then
    systemctl --no-block start bluetooth.service
    # At boot the adapter may appear after this starts, and it may appear blocked.
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        unblock bluetooth
        timeout 3 bluetoothctl power on </dev/null 2>&1 | grep -q succeeded && break
        sleep 1
    done
fi

# Raspberry Pi OS ships with Wi-Fi switched off in both rfkill and NetworkManager, and a country on the
# kernel's command line does not switch it on.
if ! grep -q 'cfg80211\.ieee80211_regdom=[A-Z]' /proc/cmdline; then
    echo "No Wi-Fi country is set at boot, so Wi-Fi is left as it is."
    exit 0
fi
unblock wlan
if systemctl --quiet is-active NetworkManager.service; then
    exec nmcli radio wifi on
fi
for wireless in /sys/class/net/*/wireless; do
    [ ! -d "$wireless" ] || ip link set "$(basename "$(dirname "$wireless")")" up
done
