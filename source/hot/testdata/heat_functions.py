"""Evaluates the table of functions on stdin with Heat's own code, and prints [result] or [] for each case."""
import copy
import json
import sys

from heat.common import identifier
from heat.engine import function, stk_defn, template


def evaluate(version, parameters, expression):
    tmpl = template.Template({'heat_template_version': version, 'parameters': copy.deepcopy(parameters)})
    stack = stk_defn.StackDefinition(None, tmpl, identifier.HeatIdentifier('project', 'stack', 'stack-id'), {})
    try:
        parsed = tmpl.parse(stack, expression)
        function.validate(parsed)
        return [function.resolve(parsed)]
    except Exception:
        return []


table = json.load(sys.stdin)
json.dump({version: [evaluate(version, table['parameters'], case[0]) for case in cases]
           for version, cases in table['cases'].items()}, sys.stdout)
