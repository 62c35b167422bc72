import { dialogView, showDialog } from './dialog.js';
import { h, render } from './dom.js';
import { toastView, topBar, warnings } from './frame.js';
import { onKey } from './keys.js';
import { connect, load } from './live.js';
import { overview, urgentCount } from './overview.js';
import { overviewLink, route, takeToken } from './route.js';
import { signIn, signInPage } from './session.js';
import { stackPage } from './stack.js';
import { drawWith, newVisit, state, update } from './state.js';
import { restoreTheme } from './theme.js';

const root = /** @type {Element} */ (document.getElementById('page'));
/** Where the overview was left, to come back to. */
const home = { link: '#/', scroll: 0 };
/** The stack that the document shows, or '' for the overview. @type {string | undefined} */
let onScreen;

function draw() {
  const now = route();
  if (now.stack !== state.visit.name) return; // hashchange is yet to come
  const { signIn: ways, stacks } = state;
  const all = [...(stacks?.values() ?? [])];
  if (!now.stack) home.link = overviewLink(now);
  if (onScreen === '') home.scroll = scrollY;

  const view = stacks && (now.stack ? stackPage(stacks.get(now.stack), now.tab, home.link) : overview(all, now));
  const page = ways ? signInPage(ways) : [topBar(), h('main', { 'data-stale': !!state.lostSince }, warnings(), view), dialogView()];
  render(root, page, toastView());
  showDialog();

  const urgent = urgentCount(all);
  document.title = `${urgent ? `(${urgent}) ` : ''}${now.stack ? `${now.stack} · ` : ''}Damper`;
  if (view && onScreen !== now.stack) arrive(now.stack);
}

/** Puts scroll and focus where a load of a page would, or back on the card that was opened. @param {string} stack */
function arrive(stack) {
  const left = onScreen;
  onScreen = stack;
  if (left === undefined) return;
  scrollTo(0, stack ? 0 : home.scroll);
  const target = document.querySelector(`[data-stack="${CSS.escape(left)}"]`) ?? document.querySelector('h1');
  if (target instanceof HTMLElement) target.focus();
}

function navigate() {
  const token = takeToken();
  const { stack } = route();
  update(stack === state.visit.name ? {} : { visit: newVisit(stack) });
  if (token) signIn(token);
  else if (state.identity) load();
  else connect();
}

restoreTheme();
drawWith(draw);
history.scrollRestoration = 'manual';
addEventListener('hashchange', navigate);
addEventListener('keydown', onKey);
addEventListener('resize', () => update());
document.addEventListener('visibilitychange', connect);
setInterval(update, 15_000); // ages grow
navigate();
