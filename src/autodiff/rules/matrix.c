// Rules for products of matrices, and for linear algebra.
#include "autodiff/rules/einsum.h"
#include "base/macros.h"

typedef struct {
  const char *op, *flip_first, *flip_second;
} Product;

static const Product plain = {"MatMul", "transpose_a", "transpose_b"};
static const Product batched = {"BatchMatMulV2", "adj_x", "adj_y"};

static Term multiply(const Product *kind, Term a, bool flips_a, Term b, bool flips_b) {
  return OP_WITH(kind->op,
                 ATTRS(bool_attr(kind->flip_first, flips_a), bool_attr(kind->flip_second, flips_b)),
                 a, b);
}

static void product(Backward *backward, const Product *kind) {
  const bool flips_a = rule_flag(backward, kind->flip_first);
  const bool flips_b = rule_flag(backward, kind->flip_second);
  const Term dy = backward->dy[0];
  if (backward->wants[0]) {
    const Term b = term_cast(backward->x[1], term_type(dy));
    const Term da =
        flips_a ? multiply(kind, b, flips_b, dy, true) : multiply(kind, dy, false, b, !flips_b);
    backward->dx[0].values = term_cast(da, term_type(backward->x[0]));
  }
  if (backward->wants[1]) {
    const Term a = term_cast(backward->x[0], term_type(dy));
    const Term db =
        flips_b ? multiply(kind, dy, true, a, flips_a) : multiply(kind, a, !flips_a, dy, false);
    backward->dx[1].values = term_cast(db, term_type(backward->x[1]));
  }
}

static void matmul(Backward *backward) { product(backward, &plain); }

// A matrix that serves a whole batch gets its gradient from one product over all the rows.
static void batch_matmul(Backward *backward) {
  const bool shares_matrix = backward->wants[1] && term_static_shape(backward->x[1])->rank == 2 &&
                             !rule_flag(backward, "adj_x") && !rule_flag(backward, "adj_y") &&
                             term_type(backward->x[0]) == term_type(backward->y[0]);
  Backward rest = *backward;
  rest.wants = (const bool[]){backward->wants[0], backward->wants[1] && !shares_matrix};
  product(&rest, &batched);
  if (!shares_matrix) return;
  const Term rows = rule_formula(backward, "Prod(shape(a)[:-1], 0)");
  GIVE(backward, 1,
       "cast(BatchMatMulV2(Reshape(a, [rows, shape(b)[0]]), Reshape(dy, [rows, shape(b)[1]]), "
       "adj_x=true), b)",
       rows);
}

static void sparse_matmul(Backward *backward) {
  const bool flips_a = rule_flag(backward, "adjoint_a"), flips_b = rule_flag(backward, "adjoint_b");
  const Term *x = backward->x, dy = backward->dy[0];
  if (backward->wants[1]) {
    const Term coordinates = rule_formula(backward, "Unpack(a, num=2, axis=1)");
    const Term rows = term_output(coordinates, flips_a),
               columns = term_output(coordinates, !flips_a);
    const Term dense =
        flips_b ? rule_formula(backward, "Transpose(d, [1, 0])") : term_conjugate(x[3]);
    const Term values = MATH("Sum(GatherV2(dy, rows, 0) * GatherV2(dense, columns, 0), 1)", dy,
                             rows, dense, columns);
    backward->dx[1].values = flips_a ? term_conjugate(values) : values;
  }
  if (!backward->wants[3]) return;
  const Term dense = OP_WITH("SparseTensorDenseMatMul", ATTRS(bool_attr("adjoint_a", !flips_a)),
                             x[0], x[1], x[2], dy);
  backward->dx[3].values =
      flips_b ? term_conjugate(MATH("Transpose(dense, [1, 0])", dense)) : dense;
}

static void inverse(Backward *backward) {
  const bool is_adjoint = rule_flag(backward, "adjoint");
  const Term y = backward->y[0];
  const Term right = multiply(&batched, backward->dy[0], is_adjoint, y, !is_adjoint);
  backward->dx[0].values = OP("Neg", multiply(&batched, y, !is_adjoint, right, false));
}

// As in TensorFlow this is the determinant times the inverse, and so 0 where the determinant is.
static void determinant(Backward *backward) {
  const Term value = rule_formula(backward, "ExpandDims(ExpandDims(conj(y), -1), -1)");
  GIVE(backward, 0,
       "ExpandDims(ExpandDims(dy, -1), -1) * value * "
       "MatrixInverse(SelectV2(value == 0, MatrixBandPart(OnesLike(a), 0, 0), a), adjoint=true)",
       value);
}

// The first output is the sign.
static void log_determinant(Backward *backward) {
  const Term d_log = backward->dy[1];
  GIVE(backward, 0,
       d_log ? "ExpandDims(ExpandDims(d_log, -1), -1) * MatrixInverse(a, adjoint=true)"
             : "ZerosLike(a)",
       d_log);
}

static void solve(Backward *backward) {
  const bool is_adjoint = rule_flag(backward, "adjoint");
  const Term y = backward->y[0];
  const Attr *lower = rule_attr(backward, "lower");
  const Attr attrs[] = {bool_attr("adjoint", !is_adjoint), lower ? *lower : (Attr){0}};
  const Term db =
      OP_WITH(backward->step->op, ((Attrs){attrs, lower ? 2 : 1}), backward->x[0], backward->dy[0]);
  backward->dx[1].values = db;
  if (!backward->wants[0]) return;
  const Term da = multiply(&batched, is_adjoint ? y : db, false, is_adjoint ? db : y, true);
  GIVE(backward, 0,
       !lower           ? "-da"
       : lower->boolean ? "MatrixBandPart(-da, -1, 0)"
                        : "MatrixBandPart(-da, 0, -1)",
       da);
}

// The input counts as symmetric, as in TensorFlow.
static void cholesky(Backward *backward) {
  const Term eye = rule_formula(backward, "MatrixBandPart(OnesLike(y), 0, 0)");
  const Term inverse = RULE_MATH(backward, "MatrixTriangularSolve(y, eye)", eye);
  const Term lower = RULE_MATH(
      backward, "MatrixBandPart(BatchMatMulV2(y, dy, adj_x=true), -1, 0) * (1 - eye / 2)", eye);
  GIVE(backward, 0,
       "BatchMatMulV2(inverse, BatchMatMulV2(lower, inverse) + "
       "BatchMatMulV2(lower, inverse, adj_x=true), adj_x=true) / 2",
       inverse, lower);
}

static const Rule rules[] = {
    {"MatMul", .flags = ANALYTIC, matmul},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", .flags = BROADCASTS, batch_matmul},
    {"Einsum", .flags = ANALYTIC, differentiate_einsum},
    {"SparseTensorDenseMatMul", .write = sparse_matmul},
    {"Cross", .dx = {"Cross(b, dy)", "Cross(dy, a)"}},

    {"MatrixBandPart", .dx = {"MatrixBandPart(dy, b, c)"}},
    {"Diag", .dx = {"DiagPart(dy)"}},
    {"DiagPart", .dx = {"Diag(dy)"}},
    {"MatrixDiag", .dx = {"MatrixDiagPart(dy)"}},
    {"MatrixDiagV2", .dx = {"MatrixDiagPartV2(dy, b, 0)"}},
    {"MatrixDiagV3", .dx = {"MatrixDiagPartV3(dy, b, 0, ...)"}},
    {"MatrixDiagPart", .dx = {"MatrixSetDiag(ZerosLike(a), dy)"}},
    {"MatrixDiagPartV2", .dx = {"MatrixSetDiagV2(ZerosLike(a), dy, b)"}},
    {"MatrixDiagPartV3", .dx = {"MatrixSetDiagV3(ZerosLike(a), dy, b, ...)"}},
    {"MatrixSetDiag", .dx = {"MatrixSetDiag(dy, ZerosLike(b))", "MatrixDiagPart(dy)"}},
    {"MatrixSetDiagV2",
     .dx = {"MatrixSetDiagV2(dy, ZerosLike(b), c)", "MatrixDiagPartV2(dy, c, 0)"}},
    {"MatrixSetDiagV3",
     .dx = {"MatrixSetDiagV3(dy, ZerosLike(b), c, ...)", "MatrixDiagPartV3(dy, c, 0, ...)"}},

    {"MatrixInverse", .write = inverse},
    {"MatrixDeterminant", .write = determinant},
    {"LogMatrixDeterminant", .write = log_determinant},
    {"MatrixSolve MatrixTriangularSolve", .flags = BROADCASTS, solve},
    {"Cholesky", .write = cholesky},
};

const Rules matrix_rules = {rules, COUNT_OF(rules)};
