// The drawing of a stack. Wires are SVG; things are buttons laid over them.

import { h } from './dom.js';
import { icon } from './icons.js';
import { badge, count, empty, paged, shortType } from './parts.js';
import { isCalm, lookOf, worstLook } from './standing.js';
import { state, toggleOpened, update } from './state.js';
import { LABEL, MARGIN, layOut } from './topology-layout.js';
import { fold, modelOf, resourcesOf, roleOf } from './topology-model.js';

/** @import {Thing} from './topology-model.js' */
/** @import {Resource, Stack} from './types.js' */

const INSPECTOR = 316;
const HUES = [235, 300, 165, 350, 90, 200];
/** A folded group shows a dot for each member, up to this many. */
const DOTS = 48;
const DOTS_IN_LINE = 12;

/** @type {WeakMap<Stack, ReturnType<typeof modelOf>>} */
const models = new WeakMap();

/** @param {Stack} stack */
export function topologyTab(stack) {
  const model = models.get(stack) ?? modelOf(stack.resources, stack.edges);
  models.set(stack, model);
  const { things, groups } = fold(model.things, state.visit.opened);
  const selected = things.find(({ resource }) => resource.address === state.visit.selected);
  return h('div.topology', null,
    h('div.canvas', null, things.length ? drawing(things, selected) : empty('network', 'The stack has no network, server or volume.')),
    h('aside.inspector', null, groupList(groups), selected ? inspect(selected) : contents(model.others)));
}

/** The width that the style sheet leaves to the canvas. */
function room() {
  const width = document.querySelector('.stack')?.clientWidth ?? innerWidth;
  return width - 2 - (matchMedia('(width > 1000px)').matches ? INSPECTOR : 0);
}

/** @param {Thing[]} things @param {Thing} [selected] */
function drawing(things, selected) {
  const { buses, boxes, volumes, wires, width, height } = layOut(things, room(), (thing) => describe(thing).length + dotLines(thing));
  const hues = new Map(buses.map(({ thing }, i) => [thing, HUES[i % HUES.length]]));
  /** @param {Thing} thing @param {Record<string, number>} place @param {import('./dom.js').Children} content @param {Thing} [owner] */
  const node = (thing, place, content, owner) => {
    const { address } = thing.resource;
    const look = worstLook(resourcesOf(thing));
    const onclick = () => {
      state.visit.selected = thing === selected ? undefined : address;
      update();
    };
    const style = { ...Object.fromEntries(Object.entries(place).map(([name, pixels]) => [name, `${pixels}px`])), '--hue': hues.get(thing) ?? 0 };
    return h('button.node', {
      key: `${owner?.resource.address} ${address}`, title: `${address}: ${look.label}`, style, onclick, 'aria-pressed': thing === selected,
      'data-role': thing.role, 'data-tone': look.tone, 'data-calm': isCalm(look), 'data-state': thing.resource.state, 'data-folded': !!thing.members, 'data-attached': !!owner,
    },
    icon(thing.outside ? 'globe' : thing.role), h('b', null, nameOf(thing)), thing.members && h('em', null, `×${thing.members.length}`), content, !isCalm(look) && badge(look));
  };

  return h('div.drawing', { style: { width: `${width}px`, height: `${height}px` } },
    h('svg', { width, height, 'aria-hidden': true },
      wires.map(({ network, device, path, floating }) =>
        h('path.wire', { d: path, style: { '--hue': hues.get(network) }, 'data-floating': floating, 'data-lit': selected === device || selected === network })),
      volumes.map(({ x, y }) => h('path.strap', { d: `M${x - 12} ${y - 19}v26q0 6 6 6h6` })),
      buses.map(({ thing, y }) => h('path.bus', { d: `M${MARGIN + LABEL} ${y}H${width - MARGIN}`, style: { '--hue': hues.get(thing) } })),
      wires.map(({ network, x, y }) => h('circle.tap', { cx: x, cy: y, r: 4, style: { '--hue': hues.get(network) } }))),
    buses.map(({ thing, y }) => node(thing, { left: MARGIN, top: y, width: LABEL }, describe(thing).map((line) => h('small', null, line)))),
    boxes.map(({ thing, x, y, ...size }) => node(thing, { left: x, top: y, width: size.width, height: size.height }, [describe(thing).map((line) => h('small', null, line)), dots(thing)])),
    volumes.map(({ thing, owner, x, y, ...size }) => node(thing, { left: x, top: y, width: size.width, height: size.height }, [h('small', null, thing.resource.facts?.size)], owner)));
}

/** @param {Thing} thing */
function nameOf({ resource: { address, facts, state: phase }, members, role }) {
  if (members) return role === 'volume' ? address.replace(/.*\//, '') : address.replace(/\[\*\].*/, '');
  return facts?.name ?? (phase === 'external' ? address.replace(/^[\w.]+:/, '') : role === 'volume' ? address.replace(/.*\//, '') : address);
}

/** The lines of text below a name. @param {Thing} thing */
function describe({ role, resource, parts, members }) {
  const { flavor, image, vcpus, memory, size, mode } = resource.facts ?? {};
  const all = [resource, ...parts];
  /** @param {Resource[]} among @param {string} fact */
  const gather = (among, fact) => (members ? [] : [...new Set(among.flatMap(({ facts }) => facts?.[fact]?.split(', ') ?? []))]);
  const joined = (/** @type {unknown[]} */ words) => words.filter(Boolean).join(' · ');
  if (role === 'network') return [joined([...gather(all, 'cidr'), mode])].filter(Boolean);

  const floating = gather(all.filter((part) => roleOf(part) === 'floating'), 'address');
  const fixed = gather(all.filter((part) => ['server', 'balancer', 'port'].includes(roleOf(part))), 'address');
  const backEnds = parts.filter(({ type }) => type.endsWith('::PoolMember')).length;
  return [
    joined([flavor, image, vcpus && `${vcpus} vCPU`, memory, size, backEnds && count(backEnds, 'member')]),
    joined(fixed.filter((address) => !floating.includes(address))),
    floating.length ? `↗ ${joined(floating)}` : '',
  ].filter(Boolean);
}

/** The room that the dots take, in lines of text. @param {Thing} thing */
const dotLines = ({ members = [] }) => Math.ceil(Math.min(members.length, DOTS) / DOTS_IN_LINE);

/** Where not all members fit, those in trouble come first. @param {Thing} thing */
function dots({ members }) {
  const looks = members?.map((member) => worstLook(resourcesOf(member)));
  if (looks && looks.length > DOTS) looks.sort((a, b) => Number(isCalm(a)) - Number(isCalm(b))).length = DOTS;
  return looks && h('span.dots', null, looks.map(({ tone }) => h('i', { 'data-tone': tone })));
}

/** @param {Thing} thing */
function inspect(thing) {
  const { resource, members, parts, networks, volumes } = thing;
  const names = (/** @type {Set<Thing>} */ set) => [...set].map(nameOf).join(', ');
  const own = members ? { members: `${members.length}` } : { ...resource.facts, id: resource.id };
  const facts = { resource: resource.address, type: resource.type, ...own, networks: names(networks), volumes: names(volumes) };
  return [
    h('h2', null, nameOf(thing)),
    h('dl', null, Object.entries(facts).map(([name, value]) => value && [h('dt', null, name), h('dd', null, value)])),
    members
      ? resourceList('Members', members.map((member) => [nameOf(member), member.resource.type, worstLook(resourcesOf(member))]))
      : resourceList('Parts', [resource, ...parts].map(rowOf)),
  ];
}

/** @typedef {[name: string, type: string, look: import('./standing.js').Look]} Row */

/** @param {Resource} resource @returns {Row} */
const rowOf = (resource) => [resource.address, resource.type, lookOf(resource)];

/** @param {Resource[]} others */
function contents(others) {
  /** @type {Row[]} */
  const rows = [...Map.groupBy(others, ({ address }) => address.replace(/\[\d+\]/g, '[*]'))]
    .map(([address, group]) => (group.length > 1 ? [`${address} ×${group.length}`, group[0].type, worstLook(group)] : rowOf(group[0])));
  return [h('p', null, 'Choose something in the drawing to see its details.'), resourceList('Also in the stack', rows.sort((a, b) => Number(isCalm(a[2])) - Number(isCalm(b[2]))))];
}

/** @param {string} title @param {Row[]} rows */
function resourceList(title, rows) {
  const [shown, more] = paged(title, rows);
  return rows.length > 0 && [
    h('h3', null, title),
    h('ul', null, shown.map(([name, type, look]) => h('li', { 'data-calm': isCalm(look) }, h('span', null, name, h('small', null, shortType(type))), badge(look)))),
    more,
  ];
}

/** @param {Map<string, number>} groups */
function groupList(groups) {
  return groups.size > 0 && h('div.groups', null, [...groups].map(([address, size]) => {
    const open = state.visit.opened.has(address);
    return h('button', { key: address, 'aria-expanded': open, onclick: () => toggleOpened(address) }, icon(open ? 'minus' : 'plus'), `${open ? 'Fold' : 'Unfold'} ${address} (${size})`);
  }));
}
