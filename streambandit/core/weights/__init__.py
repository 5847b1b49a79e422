"""The paper: class weights, their update (Eq. 7), and their motion under a prior (Eq. 22)."""
