; What JavaScript and TypeScript share.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
(class_declaration name: (_) @name) @class
(class name: (_) @name) @class
; Imports by a call. They come first, since the same names are also variables and parameters.
(variable_declarator name: (identifier) @import
  value: [(call_expression function: (_) @_f arguments: (arguments . (string) @source))
          (await_expression (call_expression function: (_) @_f arguments: (arguments . (string) @source)))]
  (#any-of? @_f "require" "import"))
(variable_declarator
  name: (object_pattern [(shorthand_property_identifier_pattern) @import @member
                         (pair_pattern key: (property_identifier) @member value: (identifier) @import)])
  value: [(call_expression function: (_) @_f arguments: (arguments . (string) @source @object))
          (await_expression (call_expression function: (_) @_f arguments: (arguments . (string) @source @object)))]
  (#any-of? @_f "require" "import"))
(export_statement declaration: (lexical_declaration (variable_declarator name: (identifier) @name value: (member_expression)) @variable))
(variable_declarator name: (identifier) @import
  value: (member_expression object: (call_expression function: (identifier) @_f)) @value
  (#eq? @_f "require"))
(call_expression
  function: (member_expression object: (call_expression function: (import) arguments: (arguments . (string) @source)) property: (_) @_m)
  arguments: (arguments . [(arrow_function parameter: (identifier) @import)
                           (_ parameters: (_ . [(identifier) @import (_ . (identifier) @import)]))])
  (#eq? @_m "then"))
(call_expression
  function: (member_expression object: (call_expression function: (import) arguments: (arguments . (string) @source @object)) property: (_) @_m)
  arguments: (arguments . (_ parameters: (_ . [(object_pattern (shorthand_property_identifier_pattern) @import @member)
                                               (_ . (object_pattern (shorthand_property_identifier_pattern) @import @member))])))
  (#eq? @_m "then"))
(variable_declarator name: (identifier) @import @takes_default
  value: (call_expression function: (_) @_f
    arguments: (arguments . (arrow_function body: (call_expression function: (import) arguments: (arguments . (string) @source)))))
  (#match? @_f "lazy|dynamic|loadable|Async"))

; A default export is another name for what it names, also inside a cast or a component's wrapper.
(export_statement "default" @default value: (identifier) @value)
(export_statement "default" @default declaration: (_ name: (_) @value))
(export_statement "default" @default value: (_ . (identifier) @type) @_v (#match? @_v "^[\\w$]+ (as|satisfies) "))
(export_statement "default" @default
  value: (call_expression function: (_) @_f
    arguments: (arguments . [(identifier) @type (call_expression arguments: (arguments . (identifier) @type))]))
  (#match? @_f "^(React\\.)?(memo$|forwardRef$|observer$|connect\\(|with[A-Z])")
  (#match? @type "^[A-Z]"))
(export_statement "default" @default value: (call_expression arguments: (arguments . (function_expression name: (_) @type))))
(export_statement value: (call_expression arguments: (arguments . (function_expression name: (_) @name) @function)))
; Anything else is a symbol that is called `default`.
(export_statement "default" @name value: [(arrow_function) (function_expression)]) @function
(export_statement "default" @name value: (class !name)) @class
(export_statement "default" @name value: (_) @value) @variable
(export_statement value: (object [(shorthand_property_identifier) @import (pair key: (property_identifier) @name value: (_) @value) @field]))

; CommonJS
(assignment_expression left: (member_expression) @_e
  right: (object [(pair key: (property_identifier) @import value: (call_expression function: (identifier) @_f arguments: (arguments . (string) @source)))
                  (spread_element (call_expression function: (identifier) @_f arguments: (arguments . (string) @source))) @glob])
  (#eq? @_e "module.exports") (#eq? @_f "require"))
(assignment_expression left: (member_expression object: (_) @_e property: (_) @import)
  right: (call_expression function: (identifier) @_f arguments: (arguments . (string) @source))
  (#any-of? @_e "exports" "module.exports") (#eq? @_f "require"))
(call_expression function: (call_expression function: (identifier) @member arguments: (arguments . (string) @object)) (#eq? @member "require"))
(assignment_expression left: (member_expression) @_e @default right: (_) @value (#eq? @_e "module.exports"))
(assignment_expression left: (member_expression) @_e
  right: [(function_expression name: (_) @name @inner) @function @same
          (class name: (_) @inner) @same
          (assignment_expression right: (_) @inner) @same]
  (#eq? @_e "module.exports"))
((assignment_expression left: (member_expression property: (_) @name @inner) @_e right: [(arrow_function) (function_expression !name)] @same) @variable
  (#eq? @_e "module.exports"))
(assignment_expression left: (member_expression) @_e
  right: (object [(pair key: (property_identifier) @import value: (identifier) @value)
                  (pair key: (property_identifier) @name value: (_) @value) @variable])
  (#eq? @_e "module.exports"))
(program (expression_statement
  (assignment_expression left: (member_expression object: (identifier) @owner property: (_) @name) right: [(function_expression) (arrow_function)]) @function)
  (#not-any-of? @owner "exports" "module"))

(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(variable_declarator name: (identifier) @name value: (_)? @value) @variable
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @variable @member) value: (_) @object)
(variable_declarator name: (object_pattern (pair_pattern key: (property_identifier) @member value: (identifier) @variable)) value: (_) @object)
((assignment_expression left: (member_expression object: (this) @owner property: (_) @name) right: (_) @value) @own_field (#not-match? @value "^this\\.\\w+\\.bind\\("))
(program (expression_statement (assignment_expression left: (member_expression object: (member_expression object: (_) @owner property: (_) @_p) property: (_) @name) right: [(function_expression) (arrow_function)]) @function) (#eq? @_p "prototype"))
(program (expression_statement (assignment_expression left: (member_expression object: (_) @_e property: (_) @name) right: [(object) (array) (string) (number) (call_expression) (new_expression)] @value) @variable) (#any-of? @_e "exports" "module.exports"))
(program (expression_statement (assignment_expression left: (member_expression object: (_) @_e property: (_) @name) right: [(function_expression) (arrow_function)]) @function) (#any-of? @_e "exports" "module.exports"))
(program (expression_statement (assignment_expression left: (member_expression object: (_) @_e property: (_) @import) right: (identifier) @value)) (#any-of? @_e "exports" "module.exports"))
(variable_declarator value: (object [(shorthand_property_identifier) @import (pair key: (property_identifier) @name value: (_) @value) @field]))
(for_in_statement left: (identifier) @variable right: (_) @each)
(shorthand_property_identifier_pattern) @variable @loose_member
(pair_pattern value: (identifier) @variable)
(array_pattern (identifier) @variable)
(rest_pattern (identifier) @variable)
(assignment_pattern left: (identifier) @variable)
(catch_clause parameter: (identifier) @parameter)
(arrow_function parameter: (identifier) @parameter)
(call_expression function: (member_expression object: (_) @each) arguments: (arguments . (arrow_function parameter: (identifier) @parameter)))
[(statement_block) (arrow_function) (function_expression) (for_statement) (for_in_statement) (catch_clause)] @scope

(import_statement (import_clause (identifier) @import @takes_default) source: (_) @source)
(import_statement (import_clause (namespace_import (identifier) @import)) source: (_) @source)
(import_statement (import_clause (named_imports (import_specifier name: (_) @member @import !alias))) source: (_) @source @object)
(import_statement (import_clause (named_imports (import_specifier name: _ @member alias: (_) @import))) source: (_) @source @object)
(import_statement source: (_) @source)
(call_expression function: [(import) (identifier)] @_f arguments: (arguments . (string) @source @inner) (#any-of? @_f "require" "import")) @same
(export_statement (export_clause (export_specifier name: _ @member @import !alias)) source: (_) @source @object)
(export_statement (export_clause (export_specifier name: _ @member alias: _ @import)) source: (_) @source @object)
(export_specifier name: _ @value alias: _ @import)
(export_statement (namespace_export (identifier) @import) source: (_) @source)
(export_statement "*" @glob source: (_) @source)

[(identifier) (shorthand_property_identifier) (this) (super)] @use
(member_expression object: (_) @object property: (_) @member) @same
(pair key: (property_identifier) @loose_member)
(pair_pattern key: (property_identifier) @loose_member)
((call_expression function: (_) @inner) @call (#not-any-of? @inner "require" "import"))
(new_expression constructor: (_) @inner) @call
(subscript_expression object: (_) @inner) @element
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(ternary_expression consequence: (_) @inner) @same
(binary_expression left: (_) @inner operator: ["??" "||"]) @same
(return_statement (_) @returned)
[(string) (template_string) (regex) (array)] @literal
