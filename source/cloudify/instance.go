package cloudify

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/source/cloudify/internal/dsl"
)

// instance is one copy of a node.
type instance struct {
	node    *dsl.Node
	id      string
	address graph.Address
	copies  []*replica // those that it lies in: the stack itself, and then each scaling group's
	outer   *instance  // the nearest one that it multiplies with
	host    *instance  // the Compute that it is, or is contained in
	links   []*link

	progress
}

// link is a relationship between two instances.
type link struct {
	*dsl.Relationship
	source, target *instance
	repeat         string // tells it from an earlier link to the same target
}

// replica is one copy of a scaling group, or the whole stack.
type replica struct {
	unit    *unit
	address graph.Address
	members map[*dsl.Node][]*instance
}

func (r *replica) prefix() string {
	if r.unit == nil {
		return ""
	}
	return string(r.address) + "/"
}

// layOut makes every instance. It reports false if their number is not known yet.
func (x *expansion) layOut() bool {
	counts := map[*unit]int{}
	if !x.count(x.units, 1, counts) {
		return false
	}
	x.whole = &replica{members: map[*dsl.Node][]*instance{}}
	x.multiply(x.units, counts, "", []*replica{x.whole}, nil)
	for _, node := range x.blueprint.Nodes {
		x.instances = append(x.instances, x.whole.members[node]...)
	}
	x.identify()
	for _, i := range x.instances {
		x.relate(i)
	}
	return !x.halted
}

// count finds how many copies each unit has within one of its parent, of which there are outer.
func (x *expansion) count(units []*unit, outer int, counts map[*unit]int) bool {
	for _, u := range units {
		n, known := x.size(u)
		if x.population += int64(n) * int64(outer); x.population > maxInstances {
			x.halt(u.pos, "with %s, the stack has more than the limit of %d instances", u.name, maxInstances)
		}
		if counts[u] = n; x.halted || !known && !x.allowUnset || !x.count(u.inside, n*outer, counts) {
			return false
		}
	}
	return true
}

func (x *expansion) size(u *unit) (n int, known bool) {
	number := func(written value.Value) (int, bool) {
		v := x.evaluate(written, &scope{})
		text := strings.TrimSpace(v.Reveal().PythonText().Text())
		if text == "UNBOUNDED" {
			return -1, true
		}
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil && v.IsKnown() {
			x.faults.Addf(written.OrAt(u.pos).Pos(), "%s: a number of instances is a whole number up to %d, and not %s", u.name, maxInstances, v)
		}
		return int(n), err == nil
	}
	n, known = number(u.count.Default)
	least, _ := number(u.count.Min)
	most, bounded := number(u.count.Max)
	switch at := u.count.Default.OrAt(u.pos).Pos(); {
	case !known:
		return 1, false
	case n < max(least, 0):
		x.faults.Addf(at, "%s has %d instances, and must have at least %d", u.name, n, max(least, 0))
	case bounded && most >= 0 && n > most:
		x.faults.Addf(at, "%s has %d instances, and may have at most %d", u.name, n, most)
	}
	return max(n, 0), true
}

// multiply gives a node's first instance no index, so that it keeps its address when the node comes to have more.
func (x *expansion) multiply(units []*unit, counts map[*unit]int, prefix string, copies []*replica, outer *instance) {
	for _, u := range units {
		for index := range counts[u] {
			address := graph.Address(fmt.Sprintf("%s%s[%d]", prefix, u.name, index))
			inner := string(address) + "/"
			if u.node == nil {
				r := &replica{unit: u, address: address, members: map[*dsl.Node][]*instance{}}
				x.replicas = append(x.replicas, r)
				x.multiply(u.inside, counts, inner, append(slices.Clip(copies), r), outer)
				continue
			}
			if index == 0 {
				address, inner = graph.Address(prefix+u.name), prefix
			}
			i := &instance{node: u.node, address: address, copies: copies, outer: outer}
			i.runtime, i.given = value.Map(), value.Map()
			for _, r := range copies {
				r.members[u.node] = append(r.members[u.node], i)
			}
			x.multiply(u.inside, counts, inner, copies, i)
		}
	}
}

// identify gives IDs in Cloudify's form. Scripts put them in file names, so one that was given stays, even after a move.
func (x *expansion) identify() {
	for _, i := range x.instances {
		if _, recorded := x.world.Recall(i.address.Start()); recorded.Has("id") {
			i.id = recorded.Get("id").Text()
			x.byID[i.id] = i
		}
	}
	const sixDigits = 36 * 36 * 36 * 36 * 36 * 36
	for _, i := range x.instances {
		for salt := 0; i.id == ""; salt++ {
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", x.stack.ID, i.address, salt))
			id := i.node.Name + "_" + strconv.FormatUint(sixDigits+binary.BigEndian.Uint64(sum[:])%sixDigits, 36)[1:]
			if x.byID[id] == nil {
				i.id, x.byID[id] = id, i
			}
		}
	}
}

// relate finds an instance's targets and its host. Those of its targets have been found.
func (x *expansion) relate(i *instance) {
	if i.node.Types.Is(dsl.Compute) {
		i.host = i
	}
	repeats := map[*dsl.Node]int{}
	for _, relationship := range i.node.Relationships {
		targets := i.peers(relationship.Target)
		switch {
		case relationship.Types.Is(dsl.ContainedIn):
			if targets = i.containers(relationship.Target, targets); len(targets) != 1 {
				x.faults.Addf(relationship.Pos, "%s cannot be contained in %s, which does not scale along with the rest of its group", i.node.Name, relationship.Target.Name)
			} else if i.host == nil {
				i.host = targets[0].host
			}
		case relationship.Properties.Get("connection_type").Text() == "all_to_one":
			targets = targets[:min(len(targets), 1)]
		}
		repeat := ""
		if repeats[relationship.Target]++; repeats[relationship.Target] > 1 {
			repeat = fmt.Sprint(":", repeats[relationship.Target])
		}
		if x.links += len(targets); x.links > maxLinks {
			x.halt(relationship.Pos, "the stack has more than the limit of %d relationships between instances", maxLinks)
			return
		}
		for _, target := range targets {
			i.links = append(i.links, &link{Relationship: relationship, source: i, target: target, repeat: repeat})
		}
	}
}

// peers returns the instances of a node that lie in the same copy as i of every scaling group that holds both.
func (i *instance) peers(node *dsl.Node) []*instance {
	for _, r := range slices.Backward(i.copies) {
		if members := r.members[node]; len(members) > 0 {
			return members
		}
	}
	return nil
}

// containers returns the instance of a node that i multiplies with, or else others.
func (i *instance) containers(node *dsl.Node, others []*instance) []*instance {
	for outer := i; outer != nil; outer = outer.outer {
		if outer.node == node {
			return []*instance{outer}
		}
	}
	return others
}

// candidates returns the instances that i may mean by a node: itself, those that it is related to, or its peers.
func (i *instance) candidates(node *dsl.Node) []*instance {
	var related []*instance
	for _, l := range i.links {
		if l.target.node == node && l.repeat == "" {
			related = append(related, l.target)
		}
	}
	if len(related) == 0 {
		related = i.peers(node)
	}
	return i.containers(node, related)
}
