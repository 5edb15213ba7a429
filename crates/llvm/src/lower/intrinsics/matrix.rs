//! Intrinsics on matrices, which are vectors that hold one column after another.

use sedge_dag::{Flags, Node, Op, Result, Type, Value};
use smallvec::smallvec;

use super::Use;
use super::vector::require;
use crate::lower::aggregates::Parts;
use crate::lower::function::Lowering;
use crate::lower::unsupported;

#[derive(Clone, Copy, Debug)]
pub(super) enum MatrixKind {
    Transpose,
    Multiply,
    Load,
    Store,
}

impl Lowering<'_> {
    pub(super) fn matrix_intrinsic(&mut self, kind: MatrixKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, .. } = call;
        match kind {
            MatrixKind::Transpose => {
                let (rows, columns) = self.shape(call, ty, [1, 2])?;
                let source = |lane| Some(lane / columns + lane % columns * rows);
                Ok(smallvec![self.permute(operands[0], operands[0], ty.lanes(), source)])
            }
            MatrixKind::Multiply => Ok(smallvec![self.multiply_matrices(call)?]),
            MatrixKind::Load => self.access_columns(call, ty, None),
            MatrixKind::Store => {
                self.access_columns(call, self.builder.ty(operands[0]), Some(operands[0]))
            }
        }
    }

    /// The numbers of rows and columns of a `matrix`, which are the arguments at `positions`.
    fn shape(&self, call: &Use<'_>, matrix: Type, positions: [usize; 2]) -> Result<(u32, u32)> {
        let rows = self.immediate(call, positions[0])? as u32;
        let columns = self.immediate(call, positions[1])? as u32;
        require(rows.checked_mul(columns) == Some(matrix.lanes()), call)?;
        Ok((rows, columns))
    }

    /// Sums the products of each column on the left with that row on the right.
    fn multiply_matrices(&mut self, call: &Use<'_>) -> Result<Value> {
        let &Use { operands, ty, flags, .. } = call;
        let (left, right) = (operands[0], operands[1]);
        let (rows, inner) = self.shape(call, self.builder.ty(left), [2, 3])?;
        self.shape(call, self.builder.ty(right), [3, 4])?;
        self.shape(call, ty, [2, 4])?;
        let (multiply, add) =
            if ty.element().is_int() { (Op::Mul, Op::Add) } else { (Op::FMul, Op::FAdd) };
        let term = |this: &mut Self, step: u32| {
            let factors = [
                this.permute(left, left, ty.lanes(), |lane| Some(step * rows + lane % rows)),
                this.permute(right, right, ty.lanes(), |lane| Some(lane / rows * inner + step)),
            ];
            this.builder.add(Node::new(multiply, ty, &factors).with_flags(flags))
        };
        let first = term(self, 0);
        Ok((1..inner).fold(first, |sum, step| {
            let terms = [sum, term(self, step)];
            self.builder.add(Node::new(add, ty, &terms).with_flags(flags))
        }))
    }

    /// Loads a `ty`, or stores one, whose columns start a given number of elements apart.
    fn access_columns(&mut self, call: &Use<'_>, ty: Type, stored: Option<Value>) -> Result<Parts> {
        let position = usize::from(stored.is_some());
        let (rows, columns) = self.shape(call, ty, [position + 3, position + 4])?;
        let bits = ty.element_bits();
        if self.immediate(call, position + 2)? != 0 || bits < 8 || !bits.is_power_of_two() {
            return Err(unsupported("a matrix access that is volatile or has padded elements"));
        }
        let (mut address, access) = self.address(call.site.arguments[position], 1)?;
        let stride = self.builder.resize(Op::ZExt, Type::I64, call.operands[position + 1]);
        let stride = self.scale(stride, u64::from(bits / 8), Flags::empty());
        let mut loaded = self.builder.undef(ty);
        for start in (0..columns).map(|column| column * rows) {
            if let Some(matrix) = stored {
                let column = self.permute(matrix, matrix, rows, |row| Some(start + row));
                self.builder.store(address, column, access);
            } else {
                let column = self.builder.load(ty.by(rows), address, access);
                loaded = self.insert_lanes(loaded, column, |lane| {
                    lane.checked_sub(start).filter(|&row| row < rows)
                });
            }
            address = self.builder.binary(Op::Add, address, stride);
        }
        Ok(if stored.is_some() { Parts::new() } else { smallvec![loaded] })
    }
}
