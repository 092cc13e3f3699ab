"""The derivatives of any module, by autograd."""
