// Joins the panes to the address, to the polls and to the reader's commands.

/** @import {KeyCommand} from "./controls.js" */
/** @import {Place} from "./place.js" */
import { onClicks, onKeys, restoreTheme, switchTheme } from "./controls.js";
import { Fleet } from "./data/fleet.js";
import { Poller } from "./data/poller.js";
import { drawConnection, onSignIn } from "./panes/connection.js";
import { FleetPane } from "./panes/fleet.js";
import { MuteDialog } from "./panes/mute.js";
import { ReportPane } from "./panes/report.js";
import { TargetPane } from "./panes/target.js";
import { NO_FILTER, followPlace, go, place } from "./place.js";
import { SECOND } from "./time.js";

/** On a narrower screen, the target takes the place of the list. */
const wideScreen = matchMedia("(width >= 60rem)");

const fleet = new Fleet();
const fleetPane = new FleetPane(fleet);
const targetPane = new TargetPane(fleet);
const reportPane = new ReportPane(fleet);

const fleetPoller = new Poller(() => fleet.poll(), draw);
const targetPoller = new Poller(() => targetPane.selection.poll(fleet), draw);
const progressPoller = new Poller(() => targetPane.selection.watch(fleet));

const muteDialog = new MuteDialog((status) => {
  fleet.put(status);
  targetPane.selection.expire();
  targetPoller.hurry();
  draw();
});
const mute = () => muteDialog.open("Mute", fleet.get(place.target));

function draw() {
  const isShown = drawConnection(fleetPoller, targetPoller);
  document.body.classList.toggle("has-fleet", isShown);
  document.body.classList.toggle("has-target", Boolean(place.target));
  document.body.classList.toggle("has-report", Boolean(place.report));
  if (!isShown) return;

  const target = targetToShow();
  if (target !== place.target) return go({ target }, "amend");
  const stuck = fleet.all().filter((status) => status.phase === "stuck" && !status.muted).length;
  document.title = stuck > 0 ? `${stuck} stuck · allclear` : "allclear";
  fleetPane.draw();
  targetPane.draw();
  reportPane.draw();
}

/** @returns {string} The address's target in the server's spelling or, if it names none, the most urgent. */
function targetToShow() {
  if (place.report) return "";
  if (place.target) return fleet.get(targetPane.selection.target)?.target ?? place.target;
  return (wideScreen.matches && fleet.matching(place)[0]?.target) || "";
}

/** @param {Place} left */
function arrive(left) {
  fleetPane.arrive(left);
  const isAnother = targetPane.arrive();
  if (isAnother) [targetPoller, progressPoller].forEach((poller) => poller.hurry());
  draw();
  if (!isAnother || wideScreen.matches) return;
  // What had the focus has just been hidden.
  if (place.target) targetPane.element.focus();
  else fleetPane.focusRow(left.target);
}

function refresh() {
  fleet.expire();
  targetPane.selection.expire();
  reportPane.expire();
  for (const poller of [fleetPoller, targetPoller, progressPoller]) poller.hurry();
  draw();
}

function search() {
  go({ report: "", since: "", ...(!wideScreen.matches && { target: "", at: "" }) });
  fleetPane.query.focus();
}

onClicks({
  refresh,
  theme: switchTheme,
  mute,
  unmute: () => muteDialog.open("Unmute", fleet.get(place.target)),
  phase: ({ phase = "" }) => go({ phase: phase === place.phase && !place.report ? "" : phase, report: "", since: "" }),
  clear: () => go(NO_FILTER),
  earlier: () => targetPane.turn("earlier", "step"),
  later: () => targetPane.turn("later", "step"),
  more: ({ key }) => fleetPane.showMore(key === "top" ? "top" : "around"),
});

/** @type {(step: 1 | -1) => KeyCommand} */
const move = (step) => (how) => place.report || fleetPane.move(step, how);
const leaveSearch = () => fleetPane.focusRow(place.target);
onKeys(
  {
    "/": search,
    j: move(1),
    k: move(-1),
    "[": (how) => targetPane.turn("earlier", how),
    "]": (how) => targetPane.turn("later", how),
    m: mute,
    r: refresh,
    t: switchTheme,
  },
  [
    [fleetPane.query, { ArrowDown: leaveSearch, Enter: leaveSearch }],
    [fleetPane.list, { ArrowDown: move(1), ArrowUp: move(-1) }],
  ],
);

onSignIn(refresh);
followPlace(arrive);
restoreTheme();
arrive(place);
setInterval(() => document.hidden || draw(), SECOND);
for (const poller of [fleetPoller, targetPoller, progressPoller]) void poller.run();
