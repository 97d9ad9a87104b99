"""Operations on tensors. Each gives the result of its plain form, faster."""
