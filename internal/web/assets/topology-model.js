// Turns resources and edges into what people draw: networks, and the devices on them with their volumes.
// Ports, subnets, attachments and the like become parts of those.

import { naturally } from './parts.js';

/** @import {Edge, Resource} from './types.js' */

/**
 * @typedef {object} Thing
 * @property {string} role network, router, balancer, server or volume
 * @property {Resource} resource
 * @property {Resource[]} parts
 * @property {Set<Thing>} networks those that it is plugged into
 * @property {Set<Thing>} floating those on which it has a floating address
 * @property {Set<Thing>} volumes
 * @property {boolean} [outside] a network that leads out of the cloud
 * @property {Thing[]} [members] set if it stands for a folded group
 */

/** Groups with more members than this are folded. */
const LARGEST_OPEN = 4;

/** By type, or by collection for an object that is only named. @type {[string, RegExp][]} */
const roles = [
  ['network', /^(OS::Neutron::(Net|ProviderNet)|Damper::Libvirt::Network|\w+\.network)$/],
  ['router', /^(OS::Neutron::Router|neutron\.router)$/],
  ['balancer', /^OS::Octavia::LoadBalancer$/],
  ['server', /^(OS::Nova::Server|Damper::Libvirt::Domain|nova\.server)$/],
  ['volume', /^(OS::Cinder::Volume|Damper::Libvirt::Volume|\w+\.volume)$/],
  ['subnet', /^(OS::Neutron::Subnet|neutron\.subnet)$/],
  ['port', /^(OS::Neutron::(Port|Trunk)|neutron\.port)$/],
  ['floating', /^OS::(Neutron|Nova)::FloatingIP$/],
  ['joint', /::(RouterInterface|RouterGateway|VolumeAttachment|FloatingIPAssociation|ExtraRoute|ExtraRouteSet|CloudInit)$|^OS::Octavia::/],
];
const deviceRoles = ['router', 'balancer', 'server'];

/** @param {Resource} resource */
export const roleOf = ({ type }) => roles.find(([, pattern]) => pattern.test(type))?.[0] ?? '';

/** Resources by what they name, and by what names them. */
class Graph {
  /** @param {Resource[]} resources @param {Edge[]} edges */
  constructor(resources, edges) {
    this.byAddress = new Map(resources.map((resource) => [resource.address, resource]));
    this.roles = new Map(resources.map((resource) => [resource, roleOf(resource)]));
    const named = edges.filter(({ via }) => via && !/^(user_data|metadata|personality|allowed_address_pairs)/.test(via));
    this.outgoing = Map.groupBy(named, ({ from }) => from);
    this.incoming = Map.groupBy(named, ({ to }) => to);
  }

  /** @param {Resource} resource @param {string[]} wanted roles */
  uses(resource, ...wanted) {
    return this.#find(this.outgoing.get(resource.address)?.map(({ to }) => to), wanted);
  }

  /** @param {Resource} resource @param {string[]} wanted roles */
  usedBy(resource, ...wanted) {
    return this.#find(this.incoming.get(resource.address)?.map(({ from }) => from), wanted);
  }

  /** @param {string[] | undefined} addresses @param {string[]} wanted */
  #find(addresses, wanted) {
    return [...new Set(addresses)].flatMap((address) => this.byAddress.get(address) ?? []).filter((other) => wanted.includes(this.roles.get(other) ?? ''));
  }

  /** The device, and all that only serves to join it to something. @param {Resource} device */
  withParts(device) {
    const found = new Set([device]);
    for (const part of found) {
      const near = [...this.uses(part, 'port', 'floating'), ...this.usedBy(part, 'joint', 'floating')];
      if (part === device) near.push(...this.uses(part, 'joint'));
      near.forEach((other) => found.add(other));
    }
    return [...found];
  }

  /** A subnet of a network that the stack does not name stands for that network. @param {Resource} resource */
  networksOf(resource) {
    const direct = this.uses(resource, 'network');
    return [...direct, ...this.uses(resource, 'subnet').flatMap((subnet) => this.uses(subnet, 'network')[0] ?? (direct.length ? [] : subnet))];
  }
}

/**
 * @param {Resource[]} resources @param {Edge[]} edges
 * @returns {{things: Thing[], others: Resource[]}} others are not drawn
 */
export function modelOf(resources, edges) {
  const graph = new Graph(resources, edges);
  /** @type {Map<Resource, Thing>} */
  const things = new Map();
  /** @param {Resource} resource @param {string} role */
  const thingOf = (resource, role) => {
    const thing = things.get(resource) ?? { role, resource, parts: [], networks: new Set(), floating: new Set(), volumes: new Set() };
    things.set(resource, thing);
    return thing;
  };

  for (const [resource, role] of graph.roles) {
    if (resource.state === 'external' && role !== 'router' && role !== 'server') continue; // it is drawn if a device uses it
    if (role === 'network') thingOf(resource, role).parts = graph.usedBy(resource, 'subnet');
    if (role === 'volume') thingOf(resource, role);
    if (!deviceRoles.includes(role)) continue;
    const device = thingOf(resource, role);
    device.parts = graph.withParts(resource).slice(1);
    for (const part of [resource, ...device.parts]) {
      const floats = graph.roles.get(part) === 'floating';
      for (const network of graph.networksOf(part).map((found) => thingOf(found, 'network'))) {
        (floats ? device.floating : device.networks).add(network);
        network.outside ||= floats || (role === 'router' && (part === resource || part.type.endsWith('Gateway')));
      }
      graph.uses(part, 'volume').forEach((volume) => device.volumes.add(thingOf(volume, 'volume')));
    }
  }
  const drawn = new Set([...things.values()].flatMap(resourcesOf));
  return {
    things: [...things.values()].sort((a, b) => naturally(a.resource.address, b.resource.address)),
    others: resources.filter((resource) => !drawn.has(resource) && resource.state !== 'external'),
  };
}

/** @param {Thing} thing @returns {Resource[]} */
export const resourcesOf = (thing) => thing.members?.flatMap(resourcesOf) ?? [thing.resource, ...thing.parts];

/** Things whose addresses differ only in numbers are a group: nodes[*]/server, or web*. @param {Thing} thing */
const groupOf = ({ resource }) => resource.address.replace(/\d+/g, '*');

/**
 * Puts one thing in the place of each large group, unless the group is opened.
 * @param {Thing[]} things @param {Set<string>} opened
 * @returns {{things: Thing[], groups: Map<string, number>}} groups has the size of each that can be folded
 */
export function fold(things, opened) {
  /** @type {Map<Thing, Thing>} */
  const standIns = new Map();
  const groups = new Map();
  const attached = new Set(things.flatMap(({ volumes }) => [...volumes]));
  for (const members of Map.groupBy(things, (thing) => `${thing.role} ${groupOf(thing)}`).values()) {
    const [first] = members;
    const address = groupOf(first);
    const large = members.length > LARGEST_OPEN;
    if (large && !attached.has(first)) groups.set(address, members.length);
    if (large && !opened.has(address)) {
      const shared = Object.entries(first.resource.facts ?? {}).filter(([name, fact]) => members.every(({ resource }) => resource.facts?.[name] === fact));
      const group = { ...first, resource: { ...first.resource, address, facts: Object.fromEntries(shared) }, members };
      members.forEach((member) => standIns.set(member, group));
    }
  }
  // A device that is drawn by itself keeps its own volumes, unless it has the whole of a group.
  for (const { volumes } of things.filter((thing) => !standIns.has(thing))) {
    for (const volume of volumes) {
      if (!standIns.get(volume)?.members?.every((member) => volumes.has(member))) standIns.delete(volume);
    }
  }

  /** @type {Map<Thing, Thing>} */
  const copies = new Map();
  /** @param {Thing} original */
  const shownFor = (original) => {
    const thing = standIns.get(original) ?? original;
    const copy = copies.get(thing) ?? { ...thing, networks: new Set(), floating: new Set(), volumes: new Set() };
    copies.set(thing, copy);
    return copy;
  };
  const shown = things.map(shownFor);
  things.forEach((thing, i) => {
    for (const link of /** @type {const} */ (['networks', 'floating', 'volumes'])) thing[link].forEach((other) => shown[i][link].add(shownFor(other)));
  });
  return { things: [...new Set(shown)], groups };
}
