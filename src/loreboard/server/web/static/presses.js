// Makes a press act once, and only on what the person saw. It watches the whole page, so a control needs no code for it.
//
// A control rests, taking no click or tap for half a second, after it is pressed and after it takes another's place:
// by a redraw, a dialog or a new page. The others stay live, so working quickly down a list loses nothing.
// A press that is not taken, and is no repeat, fires "unpressed" on the document, so that the page can say so.
// A button with data-repeats writes nothing, and is meant to be pressed several times in a row.
// The sign-in pages inline this file, so it imports nothing.

const REST_MS = 500;
const ACTING = "button, [type=checkbox], [type=radio], label:has([type=checkbox], [type=radio], [type=file])";
const AIMED_AT = `${ACTING}, a[href], summary, select`;

// An animation is timed from the frame that shows it, and a redraw cannot remove it.
const rest = (control, id) => control.animate({ pointerEvents: ["none", "none"] }, { duration: REST_MS, id });
const resting = (...ids) => document.getAnimations().filter(({ id }) => ids.includes(id)).map(({ effect }) => effect.target);
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// What a button would do. A redraw may keep the element and change this.
function purposeOf(control) {
  if (!control.matches("button")) return "";
  const fixed = [...(control.form?.querySelectorAll("[type=hidden]:not([data-keep])") ?? [])].map(({ value }) => value);
  // A row's button acts on the row as it is drawn. A form's Save acts on what was typed, whatever has been drawn since.
  const row = control.closest("[data-was]:not(form)")?.dataset.was;
  return JSON.stringify([control.dataset.api, control.form?.dataset.api, control.value, fixed, row]);
}

function inView() {
  const screen = new DOMRect(0, 0, innerWidth, innerHeight);
  const found = new Map();
  for (const control of (document.querySelector(":modal") ?? document).querySelectorAll(AIMED_AT)) {
    const box = control.checkVisibility({ contentVisibilityAuto: true }) && control.getBoundingClientRect();
    if (box && overlap(box, screen)) found.set(control, { box, purpose: purposeOf(control) });
  }
  return found;
}

// At first, all that the person has seen is what they pressed on the page before.
let seen = new Map(sessionStorage.pressed ? [[null, { box: JSON.parse(sessionStorage.pressed) }]] : []);
sessionStorage.removeItem("pressed");

function restNewcomers() {
  const before = seen;
  seen = inView();
  const gone = [...before].filter(([control]) => !seen.has(control));
  for (const [control, { box, purpose }] of seen) {
    const was = before.get(control);
    if (was && was.purpose !== purpose) rest(control, "changed");
    if (!control.matches(ACTING)) continue;
    // One that has not moved may have been uncovered.
    const others = was?.box.x === box.x && was?.box.y === box.y ? gone : [...before];
    const isOther = (other) => !control.contains(other) && !other?.contains(control);
    if (others.some(([other, place]) => overlap(box, place.box) && isOther(other))) rest(control, "moved");
  }
}

restNewcomers();
new MutationObserver(restNewcomers).observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
for (const name of ["scroll", "resize"]) addEventListener(name, () => (seen = inView()), true);

function ignore(event, isDeliberate) {
  event.preventDefault();
  event.stopImmediatePropagation();
  if (isDeliberate) document.dispatchEvent(new Event("unpressed"));
}

// A press on a resting control falls through it. It must not select text there, or be snapped to a neighbour as taps are.
let [isIdle, isNew] = [false, false];

// A control may also begin to rest while the button is down.
function aim({ type, x, y }) {
  if (type === "pointerup" && isIdle) return;
  const [point, under] = [new DOMRect(x, y), document.elementFromPoint(x, y)];
  const isHit = (one) => under?.contains(one) && overlap(point, one.getBoundingClientRect());
  isNew = resting("moved", "changed").some(isHit);
  isIdle = isNew || resting("pressed").some(isHit);
}

function press(event) {
  // A click that no pointer made counts no presses.
  if (!event.detail) return;
  if (isIdle) return ignore(event, isNew && event.type === "click" && event.detail === 1);
  const control = event.target.closest(AIMED_AT);
  if (!control || event.type !== "click") return;
  sessionStorage.pressed = JSON.stringify(control.getBoundingClientRect());
  if (control.matches(ACTING) && !control.matches("[data-repeats]")) rest(control.closest("label") ?? control, "pressed");
}

function pressKey(event) {
  const { key, target } = event;
  const isNewLine = target.matches("textarea") && !event.ctrlKey && !event.metaKey;
  const acts = key === "Enter" ? !isNewLine : key === " " && target.matches(ACTING);
  if (acts && (event.repeat || resting("changed").includes(target))) ignore(event, !event.repeat);
}

addEventListener("pointerdown", aim, true);
addEventListener("pointerup", aim, true);
addEventListener("mousedown", press, true);
addEventListener("click", press, true);
addEventListener("keydown", pressKey, true);
