import { h } from './dom.js';

const ring = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z';

/** Strokes on a grid of 16. @type {Record<string, string>} */
const paths = {
  alert: 'M8 2 14.5 13.5h-13ZM8 6.5v3M8 11.5v.1',
  back: 'M10 3 5 8l5 5',
  balancer: 'M8 2v11.5M3 13.5v-2a3 3 0 0 1 3-3h4a3 3 0 0 1 3 3v2M6 4l2-2 2 2',
  barrier: `${ring}M5 8h6`,
  box: 'M8 1.75 13.5 4.8v6.4L8 14.25 2.5 11.2V4.8ZM2.5 4.8 8 8l5.5-3.2M8 8v6.25',
  check: `${ring}M5.3 8.2l1.9 1.9 3.5-4`,
  commit: 'M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM1.5 8h4M10.5 8h4',
  cross: `${ring}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4`,
  dot: ring,
  globe: `${ring}M1.75 8h12.5M8 1.75c-3.3 3.4-3.3 9.1 0 12.5 3.3-3.4 3.3-9.1 0-12.5`,
  hourglass: 'M3.5 2h9M3.5 14h9M4.75 2c0 4 3.25 4 3.25 6s-3.25 2-3.25 6M11.25 2C11.25 6 8 6 8 8s3.25 2 3.25 6',
  keyboard: 'M2.5 4h11a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-11a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1ZM5 9.5h6M4.5 6.5h.1M8 6.5h.1M11.5 6.5h.1',
  minus: 'M3.5 8h9',
  network: 'M1.5 8h13M8 8V3.5M4 8v4.5M12 8v4.5M6.5 3h3M2.5 13h3M10.5 13h3',
  pause: `${ring}M6.5 5.75v4.5M9.5 5.75v4.5`,
  pencil: 'M10.5 2.5l3 3-8 8h-3v-3Z',
  person: 'M8 2.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5ZM2.75 14c.5-5 10-5 10.5 0',
  play: `${ring}M6.75 5.75 10.25 8l-3.5 2.25Z`,
  plus: 'M3.5 8h9M8 3.5v9',
  router: 'M8 1.5v4.5M8 10v4.5M1.5 8H6M10 8h4.5M6.25 3.25 8 1.5l1.75 1.75M6.25 12.75 8 14.5l1.75-1.75M4.25 6.25 6 8 4.25 9.75M11.75 6.25 10 8l1.75 1.75',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9ZM10.5 10.5 14 14',
  server: 'M2.5 2.5h11V7h-11ZM2.5 9h11v4.5h-11ZM5 4.75h.1M5 11.25h.1',
  shield: 'M8 1.75l5.25 2v4c0 3.25-2.25 5.5-5.25 6.5-3-1-5.25-3.25-5.25-6.5v-4ZM8 5v3.25M8 10.5v.1',
  spinner: 'M8 1.75A6.25 6.25 0 1 1 1.75 8',
  swap: 'M2.5 5.5h11l-3-3M13.5 10.5h-11l3 3',
  sync: 'M13.5 6.5a5.7 5.7 0 0 0-10.4-1.4M2.5 9.5a5.7 5.7 0 0 0 10.4 1.4M2.75 2v3.25H6M13.25 14v-3.25H10',
  theme: 'M13.75 9.5A6 6 0 1 1 6.5 2.25a5.2 5.2 0 0 0 7.25 7.25Z',
  unequal: 'M3 6h10M3 10h10M10.5 2.5l-5 11',
  volume: 'M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0',
  wave: 'M1.5 6c2.2-3.5 4.3-3.5 6.5-1s4.3 2.5 6.5-1M1.5 12c2.2-3.5 4.3-3.5 6.5-1s4.3 2.5 6.5-1',
};

const icons = Object.fromEntries(
  Object.entries(paths).map(([name, d]) => [name, h(`svg.icon.${name}-icon`, { viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d }))]),
);

/** @param {string} name */
export const icon = (name) => icons[name];
