//! What a program can use: values, built-ins, `call`'s arguments and `paginate`.

mod builtins;
mod help;
mod paginate;
mod rewriting;
mod simulated;
mod values;
mod zones;
