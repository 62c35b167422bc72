// Places things. Each network is a horizontal line, and a device sits in the band below the topmost network that
// it is plugged into. A wire that cannot drop straight runs in the gutter left of its column, so it crosses no device.

/** @import {Thing} from './topology-model.js' */

/**
 * @typedef {{thing: Thing, x: number, y: number, width: number, height: number, column: number, first: boolean, last: boolean}} Box
 * @typedef {{thing: Thing, y: number}} Bus
 * @typedef {{network: Thing, device: Thing, path: string, x: number, y: number, floating: boolean}} Wire
 */

const WIDTH = 196;
const LINE = 19;
const VOLUME = 32;
const MARGIN = 28;
const GUTTER = 20;
const LANE = 9;
const DROP = 44;
const ROW_GAP = 22;
const BEND = 7;
const roleOrder = ['router', 'balancer', 'server', 'volume'];

/**
 * @param {Thing[]} things @param {number} room the width to fill
 * @param {(thing: Thing) => number} lineCount of the text below a device's name
 */
export function layOut(things, room, lineCount) {
  const networks = things.filter(({ role }) => role === 'network').sort((a, b) => Number(!!b.outside) - Number(!!a.outside));
  const attached = new Set(things.flatMap(({ volumes }) => [...volumes]));
  const devices = things
    .filter((thing) => thing.role !== 'network' && !attached.has(thing))
    .sort((a, b) => roleOrder.indexOf(a.role) - roleOrder.indexOf(b.role));
  const bands = Map.groupBy(devices, (device) => networks.find((network) => device.networks.has(network)));
  const columns = Math.max(1, Math.floor((room - MARGIN) / (WIDTH + GUTTER + 2 * LANE)));

  /** @type {Bus[]} */
  const buses = [];
  /** @type {Box[]} */
  const boxes = [];
  let y = MARGIN + 12;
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
    y += network ? DROP - ROW_GAP : 0;
  }

  const { wires, width } = wire(boxes, buses);
  const volumes = boxes.flatMap((box) =>
    [...box.thing.volumes].map((thing, i) => ({ ...box, thing, owner: box.thing, x: box.x + 26, y: box.y + box.height + 6 + VOLUME * i, width: WIDTH - 26, height: VOLUME - 6 })));
  return { buses, boxes, volumes, wires, width: Math.max(width, room), height: y };
}

/** Gives the boxes their x, now that the gutters' widths can be known. @param {Box[]} boxes @param {Bus[]} buses */
function wire(boxes, buses) {
  /** @type {Wire[]} */
  const wires = [];
  let left = MARGIN;
  for (const column of Map.groupBy(boxes, (box) => box.column).values()) {
    const links = column.flatMap((box) => linksOf(box, buses));
    const lanes = [...new Set(links.filter(({ edge }) => edge === undefined).map(({ bus }) => bus))].sort((a, b) => a.y - b.y);
    const x = left + (lanes.length ? 8 + LANE * lanes.length : 0);
    column.forEach((box) => (box.x = x));
    for (const { box, bus, edge, floating, rank } of links) {
      const lane = edge === undefined ? left + LANE * lanes.indexOf(bus) : x + WIDTH - 26;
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
