#!/bin/sh
# Waits for a target through allclear's HTTP API, with curl and the standard POSIX tools.
# main.tf sets the GATE_ variables. The exit codes are those of `allclear wait`.
set -eu
export LC_ALL=C

# Under the server's own limit, which is under Cloud Run's.
longest_request=3000
# Where the server can continue a wait, asking this often loses nothing and shows progress.
continued_request=60
tries_to_reach=3
json_string='"([^"\\]|\\.)*"'

# What we print may come from a log entry. Terminals and CI systems must not take any of it for a command.
say() {
  printf 'allclear: %s' "$*" | tr '\000-\037\177' '[ *]' |
    sed -e "s/$(printf '\302[\200-\237]')/ /g" -e 's/##\[/## [/g' -e 's/##vso\[/## vso[/g'
  echo
}

fail() {
  code=$1
  shift
  say "$@" >&2
  exit "$code"
}

# Prints the first string called $1 in the JSON on stdin. Line breaks and the like stay escaped.
field() {
  grep -oE "\"$1\":$json_string" | sed -e '2,$d' -e 's/^"[a-z]*":"//' -e 's/"$//' -e 's/\\"/"/g'
}

# Reads a field of the answer. A label may have the same name as one.
answer() {
  sed -E "s/\"labels\":[{]($json_string|[^}\"])*[}]//" "$work/body" | field "$1"
}

say_problems() {
  grep -oE "\"problems\":\\[($json_string|[^]\"])*]" "$work/body" |
    grep -oE "[{]($json_string|[^}\"])*[}]" |
    while read -r problem; do
      part() { printf '%s\n' "$problem" | field "$1"; }
      subject=$(part subject)
      say "  $(part reason) ($(part cause))${subject:+ on $subject}: $(part message)"
      say "  Hint: $(part hint)"
    done
}

# Gets path $1 within $2 seconds, with $3 and $4 as headers. Sets `status` (000 for no whole answer), `ours` and `trouble`.
get() {
  token=${GATE_TOKEN:-${ALLCLEAR_TOKEN:-}}
  if [ -n "${GATE_TOKEN_COMMAND:-}" ]; then
    token=$(sh -c "$GATE_TOKEN_COMMAND" </dev/null) ||
      fail 1 "token_command failed. It must print a token for $GATE_SERVER."
  fi
  token=$(printf '%s' "$token" | tr -d '[:space:]')
  : >"$work/headers"
  : >"$work/body"
  # The token goes through stdin, where other users of the machine cannot see it.
  status=$(printf '%s\n' "${token:+Authorization: Bearer $token}" "${3:-}" "${4:-}" |
    curl --disable --silent --show-error --globoff --header @- --connect-timeout 3 --max-time "$2" \
      --dump-header "$work/headers" --output "$work/body" --write-out '%{http_code}' \
      --url "$GATE_SERVER$1" 2>"$work/error") || status=000
  if [ "$status" = 000 ]; then trouble=$(cat "$work/error"); else trouble="HTTP $status"; fi
  if grep -qi '^x-allclear:' "$work/headers"; then ours=yes; else ours=no; fi
}

# Returns if another try could help, and otherwise ends with the reason. Cloud Run's own answers, which are never
# about the target, lack the x-allclear header.
fail_unless_passing() {
  case "$ours $status" in
    *" 000" | *" 429" | *" 50"[0234] | "no 408") ;;
    *" 401") fail 1 "$GATE_SERVER refused the token (HTTP 401): it is missing, expired or for another audience. Set token, or token_command for a wait of over an hour." ;;
    *" 403") fail 1 "$GATE_SERVER refused the caller (HTTP 403). Set token or token_command, and add its account to api_callers (roles/run.invoker)." ;;
    "no 404") fail 1 "No allclear answers at $GATE_SERVER (HTTP 404). Check the URL, and whether the service admits only internal callers." ;;
    no*) fail 1 "$GATE_SERVER is not allclear (HTTP $status). Check the URL, and that the first image has been deployed." ;;
    *) fail 1 "$GATE_SERVER answered HTTP $status: $(answer detail)" ;;
  esac
}

command -v curl >/dev/null || fail 1 "This gate needs curl, which is not on the PATH."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
deadline=$(($(date +%s) + GATE_SECONDS))

# A server that was never there is a mistake to report now. One that goes away later is restarting.
tries=1
until get /health 15 && [ "$ours $status" = "yes 200" ]; do
  fail_unless_passing
  [ "$tries" -lt "$tries_to_reach" ] || fail 1 "Cannot reach $GATE_SERVER: $trouble"
  tries=$((tries + 1))
  sleep 1
done

say "Waiting up to ${GATE_SECONDS}s for $GATE_TARGET."
said=
# The server names the wait in its first answer, and continues it for whoever sends that name back.
wait_state=new
began=$(date +%s)
while :; do
  left=$((deadline - $(date +%s)))
  left=$((left < 1 ? 1 : left > longest_request ? longest_request : left))
  # Until then it must be told when the wait began, or it would take a failure since then for history.
  age=$(($(date +%s) - began))
  if [ "$wait_state" != new ] || [ "$age" -lt 0 ]; then age=0; fi
  get "/v1/$GATE_TARGET/wait?$GATE_QUERY&timeout=${left}s" $((left + 30)) \
    "x-allclear-wait: $wait_state" "x-allclear-wait-age: $age"
  summary=$(answer summary)
  # A verdict comes with a status. The same code without one is about the request: an unknown route, say.
  if [ "$ours" = yes ] && grep -q '"phase":' "$work/body"; then verdict=$status; else verdict=none; fi

  sent_state=$wait_state
  returned_state=$(grep -i '^x-allclear-wait:' "$work/headers" | sed -e '$!d' -e 's/^[^:]*:[[:space:]]*//' | tr -d '[:cntrl:]')
  if [ "$verdict" = 408 ] && [ -n "$returned_state" ]; then
    wait_state=$returned_state
    longest_request=$continued_request
  fi

  case $verdict in
    200)
      # A narrower goal can be met in any phase, and the summary says what it passed over.
      case "&$GATE_QUERY&:$(answer phase)" in
        *"&for=ready&"*:ready | *"&for=deleted&"*) say "$GATE_TARGET is $(answer phase)." ;;
        *) say "Done waiting for $GATE_TARGET: $summary" ;;
      esac
      exit 0
      ;;
    409)
      say "$GATE_TARGET is stuck: $summary" >&2
      say_problems >&2
      exit 3
      ;;
    404) fail 5 "$GATE_TARGET was not found. Check its name, or set allow_missing." ;;
    410) fail 5 "$GATE_TARGET was deleted." ;;
    422)
      case $summary in *"is not watched"*) advice=" Add it to watched_projects." ;; *) advice= ;; esac
      fail 1 "$GATE_SERVER cannot wait for $GATE_TARGET: ${summary%.}.$advice"
      ;;
    408)
      # The answer that names the wait comes early, and is no time-out.
      if [ "$sent_state" = new ] && [ "$wait_state" != new ]; then continue; fi
      if [ "$(date +%s)" -ge "$deadline" ]; then
        say "Timed out after ${GATE_SECONDS}s. $GATE_TARGET is $(answer phase): $summary" >&2
        say_problems >&2
        exit 4
      fi
      news="Still waiting: $summary"
      ;;
    *)
      fail_unless_passing
      [ "$(date +%s)" -lt "$deadline" ] || fail 1 "Lost $GATE_SERVER, and it did not come back in time: $trouble"
      news="Reconnecting: $trouble"
      ;;
  esac
  [ "$news" = "$said" ] || say "$news"
  said=$news
  sleep 2
done
