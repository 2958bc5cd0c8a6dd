//! The C that declares kernels' parameters.

use std::marker::PhantomData;

use super::{CType, Parameter, ParameterList};

impl CType {
    /// The declaration of a variable of this type.
    fn declaration(&self, variable: &str) -> String {
        match self {
            Self::Pointer => format!("GLOBAL u8 *{variable}"),
            Self::Words => format!("GLOBAL const i64 *{variable}"),
            Self::Pointers => format!("u8 *const *{variable}"),
            Self::Word | Self::Enum(_) => format!("i64 {variable}"),
            Self::Struct(name, _) => format!("{name} {variable}"),
            Self::List => format!("Arguments {variable}"),
        }
    }
}

pub(super) fn struct_definition(name: &str, fields: &[(impl AsRef<str>, CType)]) -> String {
    let fields: Vec<_> =
        fields.iter().map(|(field, c_type)| c_type.declaration(field.as_ref())).collect();
    format!("typedef struct {{ {}; }} {name};\n", fields.join("; "))
}

/// A kernel that was declared to take a `P`.
pub struct Signature<P> {
    name: &'static str,
    /// The pointers and numbers in its parameter list.
    pub(crate) count: usize,
    parameters: PhantomData<P>,
}

impl<P> Signature<P> {
    /// The kernel's name.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// The kernels of one source, and the C that declares their parameters.
#[derive(Default)]
pub struct Signatures {
    list: Vec<(String, CType)>,
    /// Each type's definition, after those that it uses.
    definitions: Vec<String>,
    macros: String,
    /// Each kernel's name, and the number of its parameters.
    pub(crate) kernels: Vec<(&'static str, usize)>,
    /// Whether all the arrays of the list, and its scratch memory, have to lie in one buffer.
    pub(crate) needs_one_buffer: bool,
}

impl Signatures {
    /// No kernels yet, in a source that has this list, complete, and its definition.
    pub(crate) fn with_list<B: Copy + PartialEq, W: Copy + PartialEq>(
        list: &ParameterList<B, W>,
    ) -> Self {
        Self { list: list.fields(), needs_one_buffer: list.needs_one_buffer(), ..Self::default() }
    }

    /// Declares that the kernel `name` takes a `P`.
    pub fn declare<P: Parameter>(&mut self, name: &'static str) -> Signature<P> {
        let c_type = P::c_type();
        self.define(&c_type);
        let mut parameters = Vec::new();
        let initialiser = self.flatten("given", &c_type, &mut parameters);
        self.macros += &format!("#define {name}_SIGNATURE {name}({})\n", parameters.join(", "));
        self.macros += &format!("#define {name}_ARGUMENTS {initialiser}\n");
        self.kernels.push((name, parameters.len()));
        Signature { name, count: parameters.len(), parameters: PhantomData }
    }

    fn define(&mut self, c_type: &CType) {
        let definition = match c_type {
            CType::Pointer | CType::Words | CType::Pointers | CType::Word | CType::List => return,
            CType::Enum(constants) => {
                let constants: Vec<_> =
                    constants.iter().map(|(name, number)| format!("{name} = {number}")).collect();
                format!("enum {{ {} }};\n", constants.join(", "))
            }
            CType::Struct(name, fields) => {
                fields.iter().for_each(|(_, field)| self.define(field));
                struct_definition(name, fields)
            }
        };
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
    }

    /// Adds a parameter for each pointer and number in a value, and gives the initialiser that puts
    /// the value together again. OpenCL takes no struct that holds a pointer.
    fn flatten(&self, path: &str, c_type: &CType, parameters: &mut Vec<String>) -> String {
        let mut field = |name: &str, c_type: &CType| {
            self.flatten(&format!("{path}_{name}"), c_type, parameters)
        };
        let fields: Vec<_> = match c_type {
            CType::Struct(_, fields) => {
                fields.iter().map(|(name, c_type)| field(name, c_type)).collect()
            }
            CType::List => self.list.iter().map(|(name, c_type)| field(name, c_type)).collect(),
            CType::Pointer | CType::Words | CType::Pointers | CType::Word | CType::Enum(_) => {
                parameters.push(c_type.declaration(path));
                return path.into();
            }
        };
        format!("{{{}}}", fields.join(", "))
    }

    /// The structs, the constants, `SIGNATURE` and `ARGUMENTS`. They need `GLOBAL`, `u8` and `i64`.
    pub fn text(&self) -> String {
        format!(
            "#define SIGNATURE(name) name##_SIGNATURE\n\
             #define ARGUMENTS(name) name##_ARGUMENTS\n{}{}",
            self.definitions.concat(),
            self.macros
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parameters::ListArguments;
    use crate::{Region, enum_parameter, parameters};

    #[derive(Clone, Copy)]
    enum Side {
        Left,
        Right,
    }
    enum_parameter!(Side: Left, Right);

    parameters! {
        struct ShiftArguments<'a> {
            list: &'a ListArguments<'a>,
            to: Region<'a>,
            from: Region<'a>,
            side: Side,
        }
    }

    #[test]
    fn a_struct_gives_the_types_the_parameter_list_and_its_length() {
        let mut list = ParameterList::new();
        assert_eq!([list.word('x'), list.buffer(7), list.word('x')], ["word0", "buffer0", "word0"]);
        assert_eq!(
            list.definition(),
            "typedef struct { GLOBAL u8 *buffer0; i64 word0; } Arguments;\n"
        );
        let mut signatures = Signatures::with_list(&list);
        assert_eq!(signatures.declare::<ShiftArguments>("shift").count, 7);
        let text = signatures.text();
        let wanted = [
            "typedef struct { GLOBAL u8 *buffer; i64 origin; } Region;",
            "enum { Side_Left = 0, Side_Right = 1 };",
            "typedef struct { Arguments list; Region to; Region from; i64 side; } ShiftArguments;",
            "#define shift_SIGNATURE shift(GLOBAL u8 *given_list_buffer0, i64 given_list_word0, \
             GLOBAL u8 *given_to_buffer, i64 given_to_origin, GLOBAL u8 *given_from_buffer, \
             i64 given_from_origin, i64 given_side)",
            "#define shift_ARGUMENTS {{given_list_buffer0, given_list_word0}, \
             {given_to_buffer, given_to_origin}, {given_from_buffer, given_from_origin}, given_side}",
        ];
        assert_eq!(text.lines().skip(2).collect::<Vec<_>>(), wanted);
    }
}
