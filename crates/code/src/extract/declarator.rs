//! Finds the name inside a C or C++ declarator, such as `(*Table::handlers[4])(int)`.

use tree_sitter::Node;

pub(super) struct Named<'t> {
    pub name: Node<'t>,
    pub owner: Option<Node<'t>>,
    pub is_function: bool,
}

impl<'t> Named<'t> {
    pub fn plain(name: Node<'t>) -> Self {
        Self { name, owner: None, is_function: false }
    }
}

/// Any other node is a name as it stands. `None` for a declarator with no name.
pub(super) fn name_in(node: Node<'_>) -> Option<Named<'_>> {
    let mut named = Named::plain(node);
    while named.name.child_count() > 0 {
        let (node, kind) = (named.name, named.name.kind());
        named.name = match kind {
            "qualified_identifier" | "template_function" | "template_type" => {
                named.owner = node.child_by_field_name("scope").or(named.owner);
                node.child_by_field_name("name")?
            }
            "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => {
                node.named_child(0)?
            }
            _ if kind.ends_with("_declarator") => {
                named.is_function = kind == "function_declarator";
                node.child_by_field_name("declarator")?
            }
            _ => break,
        };
    }
    Some(named).filter(|named| !named.name.byte_range().is_empty())
}
