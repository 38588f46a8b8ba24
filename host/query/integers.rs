//! Integers are added, subtracted and multiplied in 64 bits, and past that it is an error.
//! DataFusion's own operators would wrap round, in the width of their operands.

use arrow::array::Datum;
use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use datafusion::physical_expr_common::datum;
use datafusion::sql::sqlparser::ast::BinaryOperator;

#[derive(Debug)]
pub struct Planner;

impl ExprPlanner for Planner {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let sign = match expr.op {
            BinaryOperator::Plus => "+",
            BinaryOperator::Minus => "-",
            BinaryOperator::Multiply => "*",
            _ => return Ok(PlannerResult::Original(expr)),
        };
        let integer = |side: &Expr| side.get_type(schema).is_ok_and(|found| found.is_integer());
        if !integer(&expr.left) || !integer(&expr.right) {
            return Ok(PlannerResult::Original(expr));
        }
        let checked = Checked { sign, signature: Signature::user_defined(Volatility::Immutable) };
        Ok(PlannerResult::Planned(ScalarUDF::from(checked).call(vec![expr.left, expr.right])))
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    sign: &'static str,
    signature: Signature,
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        self.sign
    }

    fn schema_name(&self, sides: &[Expr]) -> Result<String> {
        let name = |side: &Expr| match side {
            Expr::BinaryExpr(_) | Expr::ScalarFunction(_) => format!("({})", side.schema_name()),
            _ => side.schema_name().to_string(),
        };
        Ok(format!("{} {} {}", name(&sides[0]), self.sign, name(&sides[1])))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, _: &[DataType]) -> Result<Vec<DataType>> {
        Ok(vec![DataType::Int64; 2])
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let kernel: fn(&dyn Datum, &dyn Datum) -> Result<_, ArrowError> = match self.sign {
            "+" => numeric::add,
            "-" => numeric::sub,
            _ => numeric::mul,
        };
        datum::apply(&call.args[0], &call.args[1], kernel)
    }
}
