// The address's fragment says what is shown, so that every view can be bookmarked:
// #/?show=failed&q=web, #/stacks/web/plan.

/** @typedef {{stack: string, tab: string, query: string, show: string}} Route */

/** @returns {Route} */
export function route() {
  const [path, ...search] = location.hash.slice(1).split('?');
  const [, section, stack = '', tab = ''] = path.split('/');
  const parameters = new URLSearchParams(search.join('?'));
  return { stack: section === 'stacks' ? stack : '', tab, query: parameters.get('q') ?? '', show: parameters.get('show') ?? '' };
}

/** @param {string} name @param {string} [tab] */
export const stackLink = (name, tab) => `#/stacks/${encodeURIComponent(name)}${tab ? `/${tab}` : ''}`;

/** @param {Pick<Route, 'query' | 'show'>} filter */
export function overviewLink({ query, show }) {
  const parameters = new URLSearchParams(Object.entries({ show, q: query }).filter(([, value]) => value));
  return parameters.size ? `#/?${parameters}` : '#/';
}

/** Takes the token of a link such as /#token=... out of the address. */
export function takeToken() {
  const token = location.hash.startsWith('#token=') && new URLSearchParams(location.hash.slice(1)).get('token');
  if (token) history.replaceState(null, '', '#/');
  return token;
}
