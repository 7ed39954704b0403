(function_item name: (_) @name return_type: (_)? @type) @function
(function_signature_item name: (_) @name return_type: (_)? @type) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(enum_variant name: (_) @name) @variant
(field_declaration name: (_) @name type: (_) @type) @field
(trait_item name: (_) @name) @interface
(trait_item name: (_) @name bounds: (trait_bounds (_) @base))
(impl_item trait: (_)? @base type: (_) @owner) @extension
(type_item name: (_) @name type: (_) @type) @alias
(associated_type name: (_) @name) @alias
(const_item name: (_) @name type: (_) @type) @constant
(static_item name: (_) @name type: (_) @type) @constant
(macro_definition name: (_) @name) @macro
(mod_item name: (_) @name body: (_)) @module
(mod_item name: (_) @name @source !body) @module

(let_declaration pattern: (identifier) @parameter type: (_)? @type value: (_)? @value)
(let_declaration pattern: (tuple_struct_pattern type: (_) (identifier) @binding) value: (_) @each)
(let_condition pattern: (tuple_struct_pattern type: (_) (identifier) @binding) value: (_) @each)
(match_expression value: (_) @each body: (match_block (match_arm pattern: (match_pattern (tuple_struct_pattern type: (identifier) @_v (identifier) @binding)))) (#any-of? @_v "Some" "Ok"))
(for_expression pattern: (identifier) @binding value: (_) @each)
(parameter pattern: (identifier) @parameter type: (_) @type)
(call_expression function: (field_expression value: (_) @each) arguments: (arguments . (closure_expression parameters: (closure_parameters . (identifier) @binding))))
(closure_parameters (identifier) @binding)
(tuple_struct_pattern type: (_) (identifier) @binding)
(tuple_pattern (identifier) @binding)
(slice_pattern (identifier) @binding)
(ref_pattern (identifier) @binding)
(mut_pattern (identifier) @binding)
(reference_pattern (identifier) @binding)
(captured_pattern . (identifier) @binding)
(match_pattern . (identifier) @binding)
(struct_pattern type: (_) @object (field_pattern name: (shorthand_field_identifier) @member @binding))
(struct_pattern type: (_) @object (field_pattern name: (field_identifier) @member))
(field_pattern pattern: (identifier) @binding)
(type_parameter name: (_) @parameter bounds: (trait_bounds . (_) @type)?)
(where_predicate left: (type_identifier) @parameter bounds: (trait_bounds . (_) @type))
[(block) (closure_expression) (match_arm) (for_expression) (if_expression) (while_expression)] @scope

(use_declaration argument: [(identifier) @import (scoped_identifier name: (_) @import)])
(use_list [(identifier) @import (scoped_identifier name: (_) @import)])
(use_as_clause path: (_) @value alias: (_) @import)
(use_wildcard (_) @value) @glob
(scoped_use_list path: [(identifier) @import (scoped_identifier name: (_) @import)] list: (use_list (self)))
(scoped_use_list path: (_) @object list: (use_list (_) @member))
(scoped_use_list path: (self) @source)
(scoped_identifier path: (self) @source)
(crate) @source
(super) @outer

[(identifier) (self)] @use
(type_identifier) @type_use
(scoped_identifier path: (identifier) @type_use)
(scoped_type_identifier path: (identifier) @type_use)
(token_tree [(identifier) (self) (primitive_type)] @token)
(token_tree (identifier) @object . (token_tree . "{" (identifier) @key . ":") (#match? @object "^[A-Z]"))
(token_tree [(string_literal) (raw_string_literal)] @placeholders)
(lifetime (identifier) @ignore)
(label (identifier) @ignore)
(attribute . (identifier) @ignore)
(scoped_identifier path: (_) @object name: (_) @member) @same
(scoped_type_identifier path: (_) @object name: (_) @member) @same
(field_expression value: (_) @object field: (field_identifier) @member) @same
(struct_expression name: (_) @inner) @same
(struct_expression name: (_) @object body: (field_initializer_list (field_initializer field: (field_identifier) @member)))
(struct_expression name: (_) @object body: (field_initializer_list (shorthand_field_initializer (identifier) @member)))
(call_expression function: (_) @inner) @call
(macro_invocation macro: (_) @inner) @call
(generic_function function: (_) @inner) @same
(generic_type type: (_) @inner type_arguments: (type_arguments . (_) @argument) (#not-match? @argument "^'")) @generic
(generic_type type: (_) @inner type_arguments: (type_arguments (lifetime) . (_) @argument) (#not-match? @argument "^'")) @generic
(generic_type type: (_) @inner type_arguments: (type_arguments (_) @last .)) @generic
(reference_type type: (_) @inner) @same
(pointer_type type: (_) @inner) @same
(abstract_type trait: (_) @inner) @same
(dynamic_type trait: (_) @inner) @same
(bounded_type . (_) @inner) @same
(array_type element: (_) @inner) @list
(reference_expression value: (_) @inner) @same
(unary_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(await_expression (_) @inner) @same
(type_cast_expression type: (_) @inner) @same
(try_expression (_) @inner) @element
(index_expression . (_) @inner) @element
[(string_literal) (primitive_type)] @literal
