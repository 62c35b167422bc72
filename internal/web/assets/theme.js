// Light or dark. The page follows the system unless the other one has been chosen.

const KEY = 'damper-theme';

const systemTheme = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
const { style } = document.documentElement;

/** A browser may refuse storage, and the choice then lasts until the page is left. @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

export function restoreTheme() {
  withStorage((storage) => (style.colorScheme = storage.getItem(KEY) ?? ''));
}

export function switchTheme() {
  const theme = (style.colorScheme || systemTheme()) === 'dark' ? 'light' : 'dark';
  style.colorScheme = theme === systemTheme() ? '' : theme;
  withStorage((storage) => storage.setItem(KEY, style.colorScheme));
}
