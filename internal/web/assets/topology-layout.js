// Places things. Each network is a horizontal line, and a device sits in the band below the topmost network that
// it is plugged into. A wire that cannot drop straight runs in the gutter left of its column, so it crosses no device.

/** @import {Thing} from './topology-model.js' */

/**
 * @typedef {{thing: Thing, x: number, y: number, width: number, height: number, column: number, first: boolean, last: boolean}} Box
 * @typedef {{thing: Thing, y: number}} Bus
 * @typedef {{network: Thing, device: Thing, path: string, x: number, y: number, floating: boolean}} Wire
 */

/** The column of the networks' names. */
export const LABEL = 150;
const WIDTH = 188;
const LINE = 19;
const VOLUME = 32;
export const MARGIN = 20;
const GUTTER = 16;
const LANE = 9;
const DROP = 36;
const ROW_GAP = 22;
const BEND = 7;
const roleOrder = ['router', 'balancer', 'server', 'volume'];

/** The way out is on top, and then come the networks that the stack only uses. @param {Thing} network */
const depthOf = ({ outside, resource }) => (outside ? 0 : resource.state === 'external' ? 1 : 2);

/**
 * @param {Thing[]} things @param {number} room the width to fill
 * @param {(thing: Thing) => number} lineCount of the text below a device's name
 */
export function layOut(things, room, lineCount) {
  const networks = things.filter(({ role }) => role === 'network').sort((a, b) => depthOf(a) - depthOf(b));
  const attached = new Set(things.flatMap(({ volumes }) => [...volumes]));
  const devices = things
    .filter((thing) => thing.role !== 'network' && !attached.has(thing))
    .sort((a, b) => roleOrder.indexOf(a.role) - roleOrder.indexOf(b.role));
  const bands = Map.groupBy(devices, (device) => networks.find((network) => device.networks.has(network)));
  const left = MARGIN + (networks.length ? LABEL + MARGIN : 0);
  for (let columns = Math.max(1, Math.floor((room - left) / (WIDTH + GUTTER))); ; columns--) {
    const { buses, boxes, height } = stackUp(networks, bands, columns, lineCount);
    const { wires, width } = wire(boxes, buses, left);
    if (width <= room || columns === 1) return { buses, boxes, volumes: boxes.flatMap(volumesOf), wires, width: Math.max(width, room), height };
  }
}

/**
 * Gives networks and devices their y.
 * @param {Thing[]} networks @param {Map<Thing | undefined, Thing[]>} bands @param {number} columns @param {(thing: Thing) => number} lineCount
 */
function stackUp(networks, bands, columns, lineCount) {
  /** @type {Bus[]} */
  const buses = [];
  /** @type {Box[]} */
  const boxes = [];
  let y = 2 * MARGIN + 4;
  for (const network of [...networks, undefined]) {
    const band = bands.get(network) ?? [];
    if (network) {
      buses.push({ thing: network, y });
      y += DROP;
    }
    for (let start = 0; start < band.length; start += columns) {
      const row = band.slice(start, start + columns).map((thing, column) => ({
        thing, column, x: 0, y, width: WIDTH, height: 44 + LINE * lineCount(thing), first: start === 0, last: start + column + columns >= band.length,
      }));
      boxes.push(...row);
      y += Math.max(...row.map(({ thing, height }) => height + VOLUME * thing.volumes.size)) + ROW_GAP;
    }
    y += network ? (band.length ? DROP - ROW_GAP : DROP) : 0;
  }
  return { buses, boxes, height: y };
}

/** Volumes hang below their server. @param {Box} box */
function volumesOf({ thing: owner, x, y, height }) {
  return [...owner.volumes].map((thing, i) => ({ thing, owner, x: x + 26, y: y + height + 6 + VOLUME * i, width: WIDTH - 26, height: VOLUME - 6 }));
}

/** Gives the boxes their x, now that the gutters' widths can be known. @param {Box[]} boxes @param {Bus[]} buses @param {number} left */
function wire(boxes, buses, left) {
  /** @type {Wire[]} */
  const wires = [];
  for (const column of Map.groupBy(boxes, (box) => box.column).values()) {
    const links = column.flatMap((box) => linksOf(box, buses));
    const lanes = [...new Set(links.filter(({ edge }) => edge === undefined).map(({ bus }) => bus))].sort((a, b) => a.y - b.y);
    const x = left + (lanes.length ? 8 + LANE * lanes.length : 0);
    column.forEach((box) => (box.x = x));
    for (const { box, bus, edge, floating, rank } of links) {
      const lane = edge === undefined ? left + LANE * lanes.indexOf(bus) : x + WIDTH / 2;
      const side = Math.min(box.y + 16 + LANE * rank, box.y + box.height - 8);
      const bend = bus.y < side ? BEND : -BEND;
      const path = `M${lane} ${bus.y}` + (edge === undefined ? `V${side - bend}q0 ${bend} ${BEND} ${bend}H${x}` : `V${edge}`);
      wires.push({ network: bus.thing, device: box.thing, path, x: lane, y: bus.y, floating });
    }
    left = x + WIDTH + GUTTER;
  }
  return { wires, width: left };
}

/** A link has an edge, the y of the box's top or bottom, if nothing lies between that and the bus. @param {Box} box @param {Bus[]} buses */
function linksOf(box, buses) {
  const { networks, floating, volumes } = box.thing;
  const below = buses.find(({ y }) => y > box.y);
  const above = buses.findLast(({ y }) => y < box.y);
  return buses.filter(({ thing }) => networks.has(thing) || floating.has(thing)).map((bus, rank) => {
    const plugged = networks.has(bus.thing);
    let edge;
    if (plugged && bus === above && box.first) edge = box.y;
    if (plugged && bus === below && box.last && volumes.size === 0) edge = box.y + box.height;
    return { box, bus, edge, rank, floating: !plugged };
  });
}
