#!/bin/sh
# An edgeloc tag for Android, in Termux. It publishes each new Wi-Fi scan for a gateway to locate.
# The broker and the login come from ~/.config/mosquitto_pub, so no command line shows the password.
set -u

INTERVAL=5  # Seconds between two looks at Android's latest scan.
PATIENCE=15 # Seconds that a command may take. Termux:API hangs when Android has stopped it.
STALE=60    # After a pause of this many seconds, the latest scan may be from somewhere else.

stop() {
    echo "$1" >&2
    exit 2
}

report() {
    [ "$1" = "$last_report" ] || echo "$1" >&2
    last_report=$1
}

publish_if_new() {
    if ! listing=$(timeout $PATIENCE termux-wifi-scaninfo </dev/null); then
        report "no answer from Termux:API; install that app, and switch off its battery optimisation"
        return
    fi
    # Android stamps each entry with the time since boot at which it was heard.
    stamp=$(printf %s "$listing" | jq 'map(.timestamp) | max // empty' 2>/dev/null)
    if [ -z "$stamp" ]; then
        report "Android lists no networks; switch on Wi-Fi and location, and let Termux:API always use location"
        return
    fi
    old_stamp=$last_stamp old_look=$last_look
    last_stamp=$stamp last_look=$(date +%s)
    # A scan is known to be fresh only if it was not there at a recent look.
    if [ "$stamp" = "$old_stamp" ] || [ $((last_look - old_look)) -gt $STALE ]; then
        return
    fi
    # The networks' names stay on the phone. A scan that fails to go is dropped, since it would be late.
    if problem=$(printf %s "$listing" | jq -c 'map({bssid, rssi, timestamp})' |
        timeout $PATIENCE mosquitto_pub -q 1 -t "edgeloc/$name/scan" -s 2>&1); then
        report "publishing scans"
    else
        report "publishing failed; check ~/.config/mosquitto_pub: ${problem:-the broker does not answer}"
    fi
}

name=${1-}
case $name in
'' | -* | *[/+#%]*) stop "usage: sh tag.sh NAME, where the tag's NAME has no /, +, # or %" ;;
esac
for program in termux-wifi-scaninfo jq mosquitto_pub; do
    command -v $program >/dev/null || stop "$program is missing: pkg install termux-api jq mosquitto"
done

termux-wake-lock
trap termux-wake-unlock EXIT
trap exit INT TERM HUP

last_report='' last_stamp='' last_look=0
report "waiting for Android's next scan"
while :; do
    publish_if_new
    sleep $INTERVAL
done
